// Finds the libraries that a package leaves to its user, and where this machine has them.
#include <algorithm>

#include "base/lists.h"
#include "base/process.h"
#include "base/text.h"
#include "core/environment/machine.h"
#include "core/rocm/libraries.h"
#include "core/verify/installed_packages.h"
#include "formats/manylinux.h"

namespace rockpack {
namespace {

// Whether the library has to match the system's copy of another that it needs. A build leaves such a library
// to the user without being told to, so verifying its wheel must not need a setting either.
bool is_tied_to_system(const std::string& name, const std::set<std::string>& held, const Rules& rules) {
  const fs::path path = is_platform_library(name) ? fs::path() : find_system_library(name);
  return !path.empty() &&
         std::ranges::any_of(privately_needed_system_libraries(read_elf(Content::of_file(path), path), rules),
                             [&](const std::string& library) { return !held.contains(library); });
}

// Adds the externals that a build with this config would have declared. The `exclude` globs are added as they
// are, to cover libraries that are opened by name. Each NEEDED library is also added under its exact name, so
// that it can be looked for. As in a build, a library that the package holds is no external.
void add_configured(const PackageConfig& configured, const Package& package, const Rules& rules,
                    std::vector<External>& externals) {
  std::set<std::string> held;
  std::set<std::string> needed;
  for (const PackageFile& file : package.files) {
    if (!file.elf) continue;
    held.insert({file.elf->soname, fs::path(file.install_path).filename()});
    needed.insert(file.elf->needed.begin(), file.elf->needed.end());
  }
  for (const std::string& glob : configured.exclude)
    if (std::ranges::none_of(held, [&](const std::string& name) { return matches_glob(glob, name); }))
      externals.push_back({glob, "excluded"});
  for (const std::string& name : needed) {
    if (held.contains(name) || std::ranges::count(externals, name, &External::name) > 0) continue;
    if (matches_any_glob(configured.exclude, name)) {
      externals.push_back({name, "excluded"});
    } else if (configured.runtime == RuntimeMode::system && is_rocm_library(name, rules)) {
      externals.push_back({name, "system runtime"});
    } else if (is_tied_to_system(name, held, rules)) {
      externals.push_back({name, "must match the system"});
    }
  }
}

bool has_rpath_to(const fs::path& folder, const std::vector<Installation>& packages) {
  for (const Installation& package : packages) {
    for (const PackageFile& file : package.files) {
      if (!file.elf) continue;
      for (const std::string& each : split(file.elf->search_path(), ":"))
        if (std::error_code absent; fs::equivalent(each, folder, absent)) return true;
    }
  }
  return false;
}

}  // namespace

SystemLibraries find_system_libraries(const ArtifactRecord& record, const InstalledPackages& installed,
                                      const Config& config) {
  SystemLibraries system{.externals = installed.externals};
  if (!record.terms)
    add_configured(config.package_for(record.file_name()), installed.packages.back(), config.rules,
                   system.externals);

  // The static checks may read any copy of an external, including one in `rocm:` or ROCM_PATH. The probes get
  // only what a user's loader would find, so such a copy is noted as out of reach.
  std::vector<fs::path> users_folders;
  for (const std::string& folder : split(environment_variable("LD_LIBRARY_PATH"), ":;"))
    users_folders.push_back(fs::absolute(folder));
  // CUDA opens the driver by name, so no package declares it. Containers often have it only on this path.
  const auto has_driver = [](const fs::path& folder) { return fs::exists(folder / cuda_driver); };
  if (std::ranges::any_of(record.gpus, is_nvidia) && std::ranges::any_of(users_folders, has_driver) &&
      std::ranges::count(system.externals, cuda_driver, &External::name) == 0)
    system.externals.push_back({cuda_driver, "must match the system"});
  std::vector<fs::path> folders = users_folders;
  for (const fs::path& tree : {config.rocm, fs::path(environment_variable("ROCM_PATH"))})
    if (!tree.empty()) folders.push_back(fs::absolute(tree) / "lib");
  for (External& external : system.externals) {
    const fs::path by_default = find_system_library(external.name);
    const auto folder =
        std::ranges::find_if(folders, [&](const fs::path& each) { return fs::exists(each / external.name); });
    external.found_at = by_default;
    if (folder == folders.end() ||
        (!by_default.empty() && fs::equivalent(by_default, *folder / external.name)))
      continue;
    external.found_at = *folder / external.name;
    if (std::ranges::count(users_folders, *folder) > 0) {
      add_once(system.library_path, *folder);
    } else if (!has_rpath_to(*folder, installed.packages)) {
      system.out_of_reach.push_back(external);
    }
  }
  return system;
}

}  // namespace rockpack
