// auditwheel's `lddtree`, with its keys.
#include "core/cli/console.h"
#include "formats/json.h"
#include "rpath/resolver.h"

namespace rockpack {
namespace {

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

Command lddtree_command() {
  return {.summary = "Print every library that a file loads, as JSON and without running it",
          .operands = {{.name = "FILE", .help = "A shared library or a program"}},
          .run = run_lddtree};
}

}  // namespace rockpack
