// Finds the installed device packages of a package's dependencies, whether AMD or --split-gpus made them.
// Planning later requires those that serve the build's GPUs.
#include <algorithm>

#include "base/lists.h"
#include "core/rocm/device_code.h"
#include "core/rocm/libraries.h"
#include "core/rocm/splitting.h"
#include "core/rocm/target_files.h"
#include "core/stage/passes.h"

namespace rockpack {
namespace {

// Returns globs of the files that hold a library's kernels, relative to site-packages.
std::vector<std::string> kernels_of(const OwnedFile& library, const Content& content, const ElfInfo& elf,
                                    const Rules& rules) {
  const fs::path path = library.path;
  std::vector<std::string> globs = read_kpack_globs(library.path, content, elf);
  for (const std::string& data : rule_for_library(path.filename(), rules).required_data)
    globs.push_back(data + "/*");
  for (std::string& glob : globs) glob = (path.parent_path() / glob).lexically_normal();
  return globs;
}

// Notes the owner of a kernel file as a device package for the GPUs that the file's path names, unless it is
// a dependency already.
void note_holder(const OwnedFile& file, Payload& payload, const Rules& rules) {
  const Dependency& holder = file.owner->identity;
  const auto is_it = [&](const Dependency& each) { return each.name == holder.name; };
  const std::vector<std::string> targets = targets_in_path(file.path, rules);
  if (targets.empty() || std::ranges::any_of(payload.dependencies, is_it)) return;
  auto known = std::ranges::find_if(payload.device_packages, is_it, &DevicePackage::dependency);
  if (known == payload.device_packages.end()) known = payload.device_packages.insert(known, {holder});
  for (const std::string& target : targets) add_once(known->targets, target);
}

// The device packages that --split-gpus made for a dependency are found by their names, and confirmed by
// their code files.
void note_split_dependencies(Payload& payload, Environment& environment, const Rules& rules) {
  for (const Dependency& host : payload.dependencies) {
    if (host.kind == Dependency::Kind::sibling) continue;
    const auto kind =
        host.kind == Dependency::Kind::conda_package ? DependencyKind::conda : DependencyKind::python;
    for (const GpuRule& gpu : rules.gpus) {
      const InstalledPackage* device =
          gpu.covers.empty()
              ? environment.find(device_package_name(host.name, gpu.name), kind, payload.search_path)
              : nullptr;
      const auto is_code_file = [](const std::string& path) { return path.ends_with(code_file_suffix); };
      if (device && std::ranges::any_of(environment.contents(*device).files, is_code_file))
        payload.device_packages.push_back({device->identity, {gpu.name}});
    }
  }
}

}  // namespace

void find_device_packages(StagedPackage& package, Environment& environment, const Rules& rules) {
  note_split_dependencies(package.payload(), environment, rules);
  std::vector<std::string> names;
  for (const FileId id : package.files()) {
    for (const LibraryUse& use : package[id].uses)
      if (use.provider.kind == Provider::Kind::python_distribution) add_once(names, use.name);
  }
  for (size_t next = 0; next < names.size(); ++next) {
    const std::string name = names[next];
    if (!is_rocm_library(name, rules)) continue;
    for (const fs::path& root : package.payload().search_path.site_packages) {
      for (const OwnedFile& library : environment.libraries_named(name, root)) {
        if (!fs::is_regular_file(root / library.path)) continue;
        const Content content = Content::of_file(root / library.path);
        if (!is_elf(content)) continue;
        const ElfInfo elf = read_elf(content, library.path);
        for (const std::string& needed : elf.needed) add_once(names, needed);
        for (const std::string& glob : kernels_of(library, content, elf, rules)) {
          for (const OwnedFile& file : environment.files_matching(glob, root))
            if (file.owner != library.owner) note_holder(file, package.payload(), rules);
        }
      }
    }
  }
}

}  // namespace rockpack
