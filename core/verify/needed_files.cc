#include <algorithm>

#include "base/text.h"
#include "core/verify/workspace.h"
#include "rpath/resolver.h"

namespace rockpack {

std::vector<fs::path> dynamic_files(const Installation& package, const Workspace& workspace) {
  std::vector<fs::path> files;
  for (const PackageFile& file : package.files)
    if (file.elf && file.elf->is_dynamic() && same_architecture(*file.elf, *own_elf()))
      files.push_back(workspace.prefix / file.install_path);
  return files;
}

bool is_installed(const fs::path& file, const Workspace& workspace) {
  return is_contained_path(fs::canonical(file).lexically_relative(workspace.prefix).string());
}

std::vector<fs::path> with_needed(const std::vector<fs::path>& files, const Workspace& workspace) {
  Resolver resolver({.library_path = workspace.host.library_path});
  std::vector<fs::path> all;
  std::set<fs::path> seen;
  for (const fs::path& path : files) {
    if (seen.contains(path)) continue;
    for (const auto& file : load_order(resolver, read_loaded_file(path)).files)
      if (seen.insert(file->path.lexically_normal()).second) all.push_back(file->path);
  }
  return all;
}

bool is_lacked_by_hosts_file(const std::string& library, const Workspace& workspace) {
  Resolver resolver({.library_path = workspace.host.library_path});
  const auto is_it = [&](const MissingLibrary& missing) {
    return missing.name == library && !is_installed(missing.requester->path, workspace);
  };
  return std::ranges::any_of(dynamic_files(workspace.package(), workspace), [&](const fs::path& path) {
    return std::ranges::any_of(load_order(resolver, read_loaded_file(path)).missing, is_it);
  });
}

}  // namespace rockpack
