// auditwheel's `show` and `lddtree`. Scripts read the tag from the first line of `show`, so that line is
// worded as auditwheel's is.
#include <fmt/core.h>

#include "base/text.h"
#include "core/cli/build_inputs.h"
#include "core/cli/console.h"
#include "core/cli/project.h"
#include "core/report/report.h"
#include "formats/json.h"
#include "formats/wheel_file.h"
#include "rpath/resolver.h"

namespace rockpack {
namespace {

void print_audit(const std::string& name, const WheelAudit& audit) {
  print_result(fmt::format("{} is consistent with the following platform tag: \"{}\".", name, audit.tag));
  if (!audit.libraries.empty()) print_result("\nLibraries that it needs from outside:");
  for (const auto& [library, path] : audit.libraries)
    print_result(fmt::format("  {} => {}", library, path.empty() ? "not found" : path.string()));
  if (!audit.versions.empty()) print_result("\nSymbol versions that the system must have:");
  for (const auto& [library, versions] : audit.versions)
    print_result(fmt::format("  {}: {}", library, join({versions.begin(), versions.end()}, ", ")));
  print_result(fmt::format("\nWith those libraries bundled, the lowest tag is \"{}\".", audit.repaired.tag));
  std::vector<std::string> reasons;
  for (const TagObstacle& obstacle : audit.repaired.obstacles)
    if (obstacle.glibc_minor == audit.repaired.obstacles.front().glibc_minor)
      reasons.push_back(fmt::format("{} needs {}", obstacle.file, obstacle.need));
  for (const std::string& reason : first_few(reasons, 5)) print_result("  " + reason);
}

Json audit_as_json(const std::string& name, const WheelAudit& audit) {
  Json libraries = Json::object();
  for (const auto& [library, path] : audit.libraries)
    libraries[library] = path.empty() ? Json() : Json(path.string());
  return {{"wheel", name},
          {"tag", audit.tag},
          {"repaired_tag", audit.repaired.tag},
          {"libraries", libraries},
          {"symbol_versions", audit.versions}};
}

ExitCode run_show(const Arguments& arguments, Reporter&) {
  const fs::path wheel = arguments.text("WHEEL");
  const std::string name = wheel.filename();
  Config config;
  config.loader = auditwheel_search_path(arguments);
  const WheelAudit audit = audit_wheel(wheel, config, !arguments.has("--disable-isa-ext-check"));
  const bool is_pure = parse_wheel_name(name).platform_tags == std::vector<std::string>{"any"};
  if (audit.tag.empty() && !(is_pure && arguments.has("--allow-pure-python-wheel"))) {
    throw Error(Diagnostic{.message = name + " has no native code for Linux",
                           .help = is_pure ? "--allow-pure-python-wheel accepts that" : ""});
  }
  if (arguments.has("--json")) {
    print_json(audit_as_json(name, audit));
  } else if (audit.tag.empty()) {
    print_result(name + " has no native code.");
  } else {
    print_audit(name, audit);
  }
  return ExitCode::done;
}

Json folders_of(const std::optional<std::string>& search_path, const LoadedFile& file) {
  Json folders = Json::array();
  for (const fs::path& folder : expand_search_path(search_path.value_or(""), file))
    folders.push_back(folder.string());
  return folders;
}

Json file_as_json(const LoadedFile& file) {
  return {{"path", file.path.string()},
          {"realpath", fs::canonical(file.path).string()},
          {"needed", file.elf->needed}};
}

ExitCode run_lddtree(const Arguments& arguments, Reporter&) {
  const LoadOrder order = load_order_here(arguments.text("FILE"));
  const LoadedFile& root = *order.files.front();
  Json libraries = Json::object();
  for (const auto& file : std::span(order.files).subspan(1)) {
    const std::string name = file->path.filename();
    libraries[name] = file_as_json(*file);
    libraries[name]["soname"] = name;
  }
  for (const MissingLibrary& missing : order.missing)
    libraries[missing.name] = {
        {"soname", missing.name}, {"path", nullptr}, {"realpath", nullptr}, {"needed", Json::array()}};
  Json tree = file_as_json(root);
  tree["interpreter"] = root.elf->interpreter.empty() ? Json() : Json(root.elf->interpreter);
  tree["rpath"] = folders_of(root.elf->runpath ? std::nullopt : root.elf->rpath, root);
  tree["runpath"] = folders_of(root.elf->runpath, root);
  tree["libraries"] = libraries;
  print_json(tree);
  return ExitCode::done;
}

}  // namespace

Command show_command() {
  return {.summary = "Print the tag that a wheel fits and the libraries that it lacks, as auditwheel does",
          .operands = {{.name = "WHEEL", .help = "The wheel to look at"}},
          .flags = join_flags({auditwheel_flags(), {json_flag}}),
          .run = run_show};
}

// The JSON has the same keys as auditwheel's.
Command lddtree_command() {
  return {.summary = "Print every library that a file loads, as JSON and without running it",
          .operands = {{.name = "FILE", .help = "A shared library or a program"}},
          .run = run_lddtree};
}

}  // namespace rockpack
