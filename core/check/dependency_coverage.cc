// The part of the `coverage` check that asks whether the libraries of dependencies have kernels for the
// wanted GPUs. A hole is usually only a warning, since users may install another build of the dependency than
// this machine has. It is an error if the kernels come in a device package that nothing requires.
#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/check/device_files.h"
#include "core/check/finding_list.h"
#include "core/check/hip_release.h"
#include "core/rocm/device_code.h"
#include "core/rocm/gpus.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/rocm/splitting.h"
#include "core/rocm/target_files.h"

namespace rockpack {
namespace {

using Owner = Binary::Owner;

struct Kernels {
  CoverageRow row;
  // The kernels are in other files than the library, so another distribution may install them.
  bool lie_apart = false;
  bool are_split = false;  // rockpack split the library, so its kernels are certainly in a device package.
};

// The coverage of a library that rockpack has split: the GPUs whose device packages are installed with its
// host package. They are told from the names of the code files.
CoverageRow row_of_split(const SimulatedInstall& install, const Binary& binary) {
  CoverageRow row{.name = binary.name};
  const std::string& host = install.dependencies.files.at(binary.install_path).owner;
  const std::string start = normalize_project_name(device_package_name(host, ""));
  for (const InstalledFile* file : install.files.under(std::string("*") + code_file_suffix))
    if (const std::string name = fs::path(file->path).stem(); name.starts_with(start))
      row.bytes_by_target.try_emplace(name.substr(start.size()));
  return row;
}

// One entry for the library's device code, and one for each item of its required data.
std::vector<Kernels> kernels_of(const SimulatedInstall& install, const Binary& binary) {
  const Rules& rules = install.rules;
  std::vector<Kernels> all;
  if (auto code = read_device_code(binary.name, binary.content, binary.elf.get(), rules)) {
    const bool has_archives = !code->kpack_globs.empty();
    if ((has_archives || !code->split_build.empty()) && binary.install_path.empty()) return all;
    if (!code->split_build.empty()) return {{row_of_split(install, binary), true, true}};
    DeviceFiles list;
    list.add(binary.beside(binary.library_name()), std::move(code));
    list.add_archives(install);
    all.push_back({coverage_rows(list.files, rules).front(), has_archives});
  }
  if (binary.install_path.empty()) return all;
  for (const std::string& pattern : rule_for_library(binary.library_name(), rules).required_data) {
    CoverageRow row = row_for_data(binary.beside(pattern));
    for (const InstalledFile* file : install.files.under(binary.beside(pattern)))
      for (const std::string& target : targets_in_path(file->path, rules))
        row.bytes_by_target.try_emplace(target);
    all.push_back({row, true});
  }
  return all;
}

// For each dependency, the GPUs that its files are named for.
std::map<std::string, CoverageRow> named_gpus(const SimulatedInstall& install) {
  std::map<std::string, CoverageRow> by_owner;
  for (const auto& [path, file] : install.dependencies.files) {
    if (path.find("gfx") == std::string::npos || is_tuning_data(path)) continue;
    if (!path.ends_with(".kpack") && !is_target_data(path, install.rules)) continue;
    for (const std::string& target : targets_in_path(path, install.rules))
      by_owner[file.owner].bytes_by_target.try_emplace(target);
  }
  return by_owner;
}

}  // namespace

void check_dependency_coverage(const SimulatedInstall& install, const std::vector<std::string>& targets,
                               FindingList& findings) {
  const Rules& rules = install.rules;
  const std::set<const Binary*> used = install.rocm_libraries_in_use();
  const std::map<std::string, CoverageRow> named = named_gpus(install);
  const auto has_no_device_package = [&](const std::string& gpu) {
    return std::ranges::none_of(named,
                                [&](const auto& item) { return has_code_for(item.second, gpu, rules); });
  };

  // For each GPU, the libraries whose kernels no required package holds. The key is "" if no GPU was asked
  // for.
  std::map<std::string, std::vector<std::string>> bare_by_gpu;
  std::vector<std::string> suppliers;
  std::set<std::string> split_hosts;
  const std::optional<HipRuntime> hip = installed_hip_runtime(install);
  const bool falls_back = hip && hip->earliest >= rocm_layout().hip.kpack_falls_back_since;
  for (const Binary& binary : install.binaries()) {
    if (binary.is_shipped() || binary.owner == Owner::platform || !install.is_mapped(binary)) continue;
    // A ROCm library whose own package has no per-GPU files expects them from a separate device package, as
    // in AMD's SDK wheels.
    const bool counts_on_device_packages =
        binary.owner == Owner::dependency && used.contains(&binary) &&
        !named.contains(install.dependencies.files.at(binary.install_path).owner);
    if (targets.empty() && !counts_on_device_packages) continue;
    for (const auto& [row, lie_apart, are_split] : kernels_of(install, binary)) {
      if (targets.empty() && lie_apart && row.bytes_by_target.empty()) add_once(bare_by_gpu[""], binary.name);
      std::vector<std::string> holes;
      for (const std::string& gpu : targets) {
        const bool is_hole = has_hole(row, gpu, install.terms);
        if (!is_hole && !incomplete_archive(row, gpu, rules).empty() && !falls_back) holes.push_back(gpu);
        if (!is_hole) continue;
        if (are_split || (lie_apart && counts_on_device_packages && has_no_device_package(gpu))) {
          add_once(bare_by_gpu[gpu], binary.name);
          if (are_split) split_hosts.insert(install.dependencies.files.at(binary.install_path).owner);
          suppliers = install.could_install(binary.install_path);
        } else {
          holes.push_back(gpu);
        }
      }
      if (holes.empty()) continue;
      findings.warning(fmt::format("{}, which {} needs, lacks {} for {}", binary.name, install.package_name(),
                                   row.name.ends_with('/') ? "files" : "device code", join(holes, ", ")),
                       {"it has " + targets_of(row)}, "make sure that users get a build of it for their GPU");
    }
  }

  for (const auto& [gpu, libraries] : bare_by_gpu) {
    const std::vector<std::string> notes = {"they are wanted by " + join(libraries, ", ")};
    if (gpu.empty()) {
      findings.warning(
          install.package_name() + " requires no package that holds ROCm's kernels", notes,
          "name the GPUs with --gpu to require theirs, or its users have to install the one for their GPU");
    } else {
      std::vector<std::string> names;
      for (const std::string& host : split_hosts)
        names.push_back(device_package_name(host, processor_of(gpu)));
      findings.error_unless_supplied(
          suppliers,
          fmt::format("{} requires no package that holds ROCm's kernels for {}", install.package_name(), gpu),
          notes,
          names.empty()
              ? "install it where --python is, and `build` requires it; AMD's is rocm-sdk-device-" +
                    processor_of(gpu)
              : fmt::format("install {} where --python is, and `build` requires it", join(names, " and ")));
    }
  }
}

}  // namespace rockpack
