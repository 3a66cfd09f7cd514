// A package is pinned to the exact version of each dependency that it links to, since C++ libraries rarely
// keep their ABI. This pass loosens that where the config says so, or where the ABI is known to be kept. Only
// the version that was linked to is ever verified. A range also cannot ask for a local version such as
// +rocm7.2, so it is then up to the user to install a ROCm build of the dependency.
#include <fmt/core.h>

#include <algorithm>

#include "base/glob.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/environment/dependencies.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/rocm/splitting.h"
#include "core/stage/passes.h"
#include "core/stage/stable_abi.h"
#include "formats/core_metadata.h"
#include "formats/requirement.h"

namespace rockpack {
namespace {

StagedFile* metadata_of(const StagedPackage& package) {
  for (const FileId id : package.files()) {
    StagedFile& file = package[id];
    if (package.payload().wheel
            ? file.area == Area::dist_info && file.path == "METADATA"
            : file.path.ends_with(".dist-info/METADATA") && is_in_own_dist_info(file.path, package.name()))
      return &file;
  }
  return nullptr;
}

// A pin also replaces the limits in the package's own metadata, which would otherwise still hold.
void rewrite_requirements(StagedPackage& package, std::set<std::string>& used) {
  const auto& pins = package.config().pins;
  StagedFile* file = pins.empty() ? nullptr : metadata_of(package);
  if (file == nullptr) return;
  MailHeaders metadata(file->content.text());
  metadata.edit("Requires-Dist", [&](const std::string& line) {
    Requirement requirement = parse_requirement(line);
    const auto pin = pins.find(normalize_project_name(requirement.name));
    if (pin == pins.end()) return line;
    used.insert(pin->first);
    requirement.specifiers = parse_specifiers(pin->second);
    requirement.url.clear();
    return to_string(requirement);
  });
  file->content = Content::of_bytes(metadata.text());
}

// Where a library of an installed dependency lies on this machine.
fs::path location_of(const Provider& provider, const SearchPath& search) {
  for (const fs::path& root :
       provider.kind == Provider::Kind::conda_package ? search.conda_prefixes : search.site_packages)
    if (fs::exists(root / provider.path)) return root / provider.path;
  return {};
}

bool uses_only_stable_abi(const StagedPackage& package, const Dependency& dependency, const Rules& rules) {
  if (std::ranges::count(rocm_layout().torch.packages, dependency.name) == 0) return false;
  std::vector<NamedContent> users;
  std::set<fs::path> folders;
  for (const FileId id : package.files()) {
    const StagedFile& file = package[id];
    if (!file.elf || !file.elf->is_dynamic()) continue;
    if (!file.is_rocm) users.push_back({file.path, file.content});
    for (const LibraryUse& use : file.uses) {
      // Skip ROCm's libraries that are named by a major version at most, since they keep their ABI for as
      // long as that name. Any other library of the dependency must be one of PyTorch's own and have no
      // version in its name, or a later release might lack it.
      const std::string name = fs::path(use.name).filename();
      if (use.provider.package != dependency.name ||
          (is_rocm_library(name, rules) && !is_torch_library(name) &&
           version_in_name(name).find('.') == std::string::npos))
        continue;
      if (name.find(".so.") != std::string::npos) return false;
      if (!is_torch_library(name)) return false;
      folders.insert(location_of(use.provider, package.payload().search_path).parent_path());
    }
  }
  // A file may link to one of PyTorch's libraries, and get a symbol from another.
  std::vector<NamedContent> libraries;
  for (const fs::path& folder : folders)
    for (const fs::path& path : children_matching(folder, "lib*.so*"))
      if (is_torch_library(path.filename()) && fs::is_regular_file(path) && is_elf(Content::of_file(path)))
        libraries.push_back({path, Content::of_file(path)});
  const TorchSymbols used = torch_symbols_in_use(users, libraries);
  return used.unstable.empty() && !used.stable.empty();
}

// The stable ABI grows with each minor release, so the floor is that release, as in >=2.14. A nightly may
// have only a part of its release's ABI, so a prerelease keeps its full version.
std::string lower_bound_for(Version version) {
  version.local.clear();
  if (!version.is_prerelease()) version = {.epoch = version.epoch, .release = version.release};
  if (!version.is_prerelease()) version.release.resize(2);
  return ">=" + to_string(version);
}

// Whether the package's own metadata allows the version that it is linked to. If not, the exact pin stays,
// and the format reports the conflict.
bool metadata_allows(const StagedPackage& package, const std::string& name, const Version& version) {
  const StagedFile* file = metadata_of(package);
  const std::optional<InputWheel>& wheel = package.payload().wheel;
  const MarkerEnvironment markers = markers_for(wheel ? wheel->python.oldest() : std::nullopt, "");
  const auto refuses_it = [&](const std::string& line) {
    return refuses(parse_requirement(line), name, version, markers);
  };
  return file == nullptr ||
         std::ranges::none_of(MailHeaders(file->content.text()).all("Requires-Dist"), refuses_it);
}

}  // namespace

std::set<std::string> apply_pins(StagedPackage& package, const Rules& rules, Diagnostics& diagnostics) {
  std::set<std::string> used;
  rewrite_requirements(package, used);
  const auto take_pin = [&](Dependency& dependency) {
    const auto pin = package.config().pins.find(normalize_project_name(dependency.name));
    if (pin == package.config().pins.end()) return false;
    used.insert(pin->first);
    dependency.limits = pin->second;
    const std::optional<Version> version = try_parse_version(dependency.version);
    if (version && !satisfies(*version, parse_specifiers(pin->second))) {
      diagnostics.error(
          {.message = fmt::format("{} is linked to {} {}, which its pin {} does not allow", package.name(),
                                  dependency.name, dependency.version, pin->second),
           .help = "change `pins:`, or package it against a version that the pin allows"});
    }
    return true;
  };

  Payload& payload = package.payload();
  for (Dependency& dependency : payload.dependencies) {
    const std::optional<Version> version = try_parse_version(dependency.version);
    if (!take_pin(dependency) && version && uses_only_stable_abi(package, dependency, rules) &&
        metadata_allows(package, dependency.name, *version))
      dependency.limits = lower_bound_for(*version);
  }
  // A device package pins its host package exactly. Pinning it would undo the limits of the host package, so
  // it gets the same limits.
  for (DevicePackage& device : payload.device_packages) {
    if (take_pin(device.dependency)) continue;
    for (const Dependency& host : payload.dependencies)
      if (is_same_project(device.dependency.name, device_package_name(host.name, device.targets.front())))
        device.dependency.limits = host.limits;
  }
  return used;
}

}  // namespace rockpack
