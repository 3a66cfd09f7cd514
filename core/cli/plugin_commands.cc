#include <fmt/core.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "core/cli/console.h"
#include "core/cli/project.h"
#include "core/plugin/conformance.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr std::string_view cmake_template =
#include "embedded/plugin_cmake.txt.inc"
    ;
constexpr std::string_view readme_template =
#include "embedded/plugin_readme.txt.inc"
    ;
constexpr std::string_view source_template =
#include "embedded/plugin_source.txt.inc"
    ;

ExitCode write_project(const Arguments& arguments, Reporter&) {
  const std::string name = arguments.text("NAME");
  if (name.empty() || name.front() < 'a' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    throw wrong_usage(
        fmt::format("'{}' cannot be the name of a format", name),
        "use lower-case letters, digits, - and _, and start with a letter; -o chooses the folder");
  }
  const fs::path folder = arguments.value("--output").value_or(name);
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    throw wrong_usage(fmt::format("{} exists already", folder.string()), "choose another folder with -o");
  const std::map<std::string, std::string_view> templates{
      {"CMakeLists.txt", cmake_template}, {"README.md", readme_template}, {name + ".cc", source_template}};
  std::vector<std::string> files;
  for (const auto& [file, text] : templates) {
    write_file(folder / file, replace_all(text, "{{name}}", name));
    files.push_back(folder / file);
  }
  if (arguments.has("--json")) {
    print_json({{"name", name}, {"files", files}});
  } else {
    for (const std::string& file : files) print_result(file);
    print_progress(fmt::format("{} says how to build and test it.", (folder / "README.md").string()));
  }
  return ExitCode::done;
}

std::string to_text(Outcome outcome) { return outcome == Outcome::not_run ? "skipped" : to_string(outcome); }

ExitCode test_plugin(const Arguments& arguments, Reporter& reporter) {
  Formats formats;
  formats.load(arguments.text("FILE"));
  const Format& format = formats.all().front();
  const std::vector<ConformanceResult> results = check_conformance(format, reporter);
  const bool passed = std::ranges::count(results, Outcome::failed, &ConformanceResult::outcome) == 0;

  Json checks = Json::array();
  Table rows = {{"CHECK", "SAMPLE", "RESULT", "DETAIL"}};
  for (const auto& [check, sample, outcome, detail] : results) {
    checks.push_back(
        {{"check", check}, {"sample", sample}, {"result", to_text(outcome)}, {"detail", detail}});
    rows.push_back({check, sample, to_text(outcome), detail});
  }
  if (arguments.has("--json")) {
    print_json({{"format", format.info().name}, {"passed", passed}, {"checks", checks}});
  } else {
    print_table(rows);
  }
  return passed ? ExitCode::done : ExitCode::check_failed;
}

}  // namespace

Command plugin_new_command() {
  return {.summary = "Write a working plugin project to start from",
          .operands = {{.name = "NAME", .help = "The new format's name"}},
          .flags = {{.names = "-o,--output",
                     .value = "DIR",
                     .help = "Write the project to this folder. The default is ./NAME"},
                    json_flag},
          .run = write_project};
}

Command plugin_test_command() {
  return {.summary = "Run the conformance kit on a plugin",
          .operands = {{.name = "FILE", .help = "The plugin's shared library"}},
          .flags = {json_flag},
          .run = test_plugin};
}

}  // namespace rockpack
