// Works out what the dynamic loader would load for a workspace's files, without running them. workspace.h
// declares these functions.
#include <algorithm>

#include "base/glob.h"
#include "base/text.h"
#include "core/rocm/libraries.h"
#include "core/verify/workspace.h"
#include "formats/manylinux.h"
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
  Resolver resolver({.library_path = workspace.system.library_path});
  std::vector<fs::path> all;
  std::set<fs::path> seen;
  for (const fs::path& path : files) {
    if (seen.contains(path)) continue;
    for (const auto& file : load_order(resolver, read_loaded_file(path)).files)
      if (seen.insert(file->path.lexically_normal()).second) all.push_back(file->path);
  }
  return all;
}

std::set<fs::path> needed_by_requirements(const std::set<fs::path>& mapped, const Workspace& workspace) {
  std::vector<fs::path> users;
  for (const fs::path& file : mapped)
    if (const std::optional<fs::path> link = workspace.linked.link_to(file);
        link && !is_rocm_library(file.filename(), workspace.rules()) && fs::is_regular_file(file) &&
        is_elf(Content::of_file(file)))
      users.push_back(*link);
  std::set<fs::path> needed;
  for (const fs::path& file : with_needed(users, workspace)) needed.insert(fs::canonical(file));
  return needed;
}

std::vector<fs::path> find_linked_from_system(const Workspace& workspace) {
  const SimulatedInstall& described = *workspace.described;
  std::vector<fs::path> roots;
  if (const Python* python = workspace.python()) {
    roots = children_matching(python->modules, "*.so");
    roots.push_back(fs::canonical(python->executable));
  }
  const auto is_from_outside = [&](const std::string& name) {
    return !described.by_file_name().contains(name) && !is_platform_library(name);
  };
  for (const Binary& binary : described.binaries())
    if (binary.owner == Binary::Owner::dependency && std::ranges::any_of(binary.elf->needed, is_from_outside))
      roots.push_back(workspace.prefix / binary.install_path);
  std::erase_if(roots, [](const fs::path& path) {
    return !fs::is_regular_file(path) || !is_elf(Content::of_file(path));
  });
  std::vector<fs::path> files = with_needed(roots, workspace);
  // This machine may keep a platform library, such as libstdc++, outside the usual folders, so those that the
  // package links to are listed too.
  for (const fs::path& file : with_needed(dynamic_files(workspace.package(), workspace), workspace))
    if (!is_rocm_library(file.filename(), workspace.rules())) files.push_back(file);
  std::erase_if(files, [&](const fs::path& file) { return is_installed(file, workspace); });
  return files;
}

std::set<fs::path> files_without_code(const std::string& target, const Workspace& workspace) {
  std::set<fs::path> files;
  for (const CoverageRow& row : workspace.coverage)
    if (!row.tuning && !has_code_for(row, target, workspace.rules()))
      files.insert(workspace.prefix / row.name);
  // Libraries that are each built for one GPU share a single coverage row, so they have to be looked at one
  // by one.
  for (const Installation& package : workspace.installed.packages) {
    for (const PackageFile& file : package.files) {
      if (file.device_code && file.device_code->kind == DeviceCode::Kind::embedded_bundles &&
          !has_code_for({.bytes_by_target = file.device_code->bytes_by_target}, target, workspace.rules()))
        files.insert(workspace.prefix / file.install_path);
    }
  }
  return files;
}

bool is_lacked_by_system_file(const std::string& library, const Workspace& workspace) {
  Resolver resolver({.library_path = workspace.system.library_path});
  const auto is_it = [&](const MissingLibrary& missing) {
    return missing.name == library && !is_installed(missing.requester->path, workspace);
  };
  return std::ranges::any_of(dynamic_files(workspace.package(), workspace), [&](const fs::path& path) {
    return std::ranges::any_of(load_order(resolver, read_loaded_file(path)).missing, is_it);
  });
}

}  // namespace rockpack
