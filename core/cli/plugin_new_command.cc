#include <fmt/core.h>

#include "base/file.h"
#include "base/text.h"
#include "core/cli/console.h"
#include "core/cli/project.h"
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

}  // namespace

Command plugin_new_command() {
  return {
      .summary = "Write a working plugin project to start from",
      .operands = {{.name = "NAME", .help = "The new format's name"}},
      .flags = {{.names = "-o,--output", .value = "DIR", .help = "The project's folder, instead of ./NAME"},
                json_flag},
      .run = write_project};
}

}  // namespace rockpack
