#include "core/stage/providers.h"

#include <algorithm>

#include "base/text.h"

namespace rockpack {

Providers::Providers(StagedPackage& package, std::vector<const StagedPackage*> siblings,
                     PythonDistributions& distributions, CondaPackages& conda)
    : package_(package), siblings_(std::move(siblings)), distributions_(distributions), conda_(conda) {}

bool Providers::may_use(const Entry& entry) const {
  // The parts of one ROCm tree share everything. Others have no claim on what a sibling merely bundles.
  if (package_.payload.role != Role::application) return true;
  const RuntimeMode mode = package_.payload.package.runtime;
  if (entry.is_rocm) return mode == RuntimeMode::depend;
  return mode != RuntimeMode::bundle && entry.reason.kind == Reason::Kind::input;
}

std::optional<Provider> Providers::sibling(const std::string& name, const ElfInfo& requester) {
  for (const StagedPackage* sibling : siblings_) {
    for (auto [each, end] = sibling->libraries().equal_range(name); each != end; ++each) {
      const Entry& named = (*sibling)[each->second];
      const size_t index = named.resolves_to ? named.resolves_to->entry : each->second;
      const Entry& library = (*sibling)[index];
      if (!may_use(library) || !same_architecture(*library.elf, requester)) continue;
      package_.add_dependency({.name = sibling->name(), .version = sibling->payload.package.version});
      return Provider{.kind = Provider::Kind::sibling, .entry = index, .package = sibling->name()};
    }
  }
  return std::nullopt;
}

std::vector<std::string> Providers::sibling_names(const std::string& pattern) const {
  std::vector<std::string> names;
  for (const StagedPackage* sibling : siblings_) {
    for (const auto& [name, index] : sibling->libraries()) {
      const Entry& entry = (*sibling)[index];
      if (entry.elf && entry.elf->soname == name && may_use(entry) && matches_glob(pattern, name))
        names.push_back(name);
    }
  }
  return names;
}

Provider Providers::depend_on(const OwnedFile& file) {
  const size_t known = package_.payload.dependencies.size();
  package_.add_dependency(file.owner);
  const bool is_new = package_.payload.dependencies.size() > known;
  if (is_new && file.owner.kind == Provider::Kind::python_distribution) known_distributions_.push_back(file);
  std::vector<fs::path>& roots = file.owner.kind == Provider::Kind::python_distribution
                                     ? package_.payload.site_packages_folders
                                     : package_.payload.conda_prefixes;
  if (std::ranges::count(roots, file.root) == 0) roots.push_back(file.root);
  return {.kind = file.owner.kind, .package = file.owner.name, .path = file.path};
}

std::optional<Provider> Providers::known_distribution(const std::string& name) {
  for (const OwnedFile& known : known_distributions_) {
    for (const OwnedFile& file : distributions_.named(name, known.root))
      if (file.owner.name == known.owner.name) return depend_on(file);
  }
  return std::nullopt;
}

std::optional<Provider> Providers::distribution(const std::string& name, const LoadedFile* found) {
  std::vector<OwnedFile> files;
  if (found == nullptr) {
    files = distributions_.named(name);
  } else if (const std::optional<OwnedFile> owned = distributions_.owner_of(found->path)) {
    files = {*owned};
  }
  // An earlier build of this very package may be installed there.
  const std::string own_name = normalize_project_name(package_.name());
  std::erase_if(files, [&](const OwnedFile& file) { return file.owner.name == own_name; });
  // What a wheel bundles for itself is a last resort: its next release may not have it.
  std::ranges::stable_partition(
      files, [](const OwnedFile& file) { return file.path.find(".libs/") == std::string::npos; });
  return files.empty() ? std::nullopt : std::optional(depend_on(files.front()));
}

std::optional<Provider> Providers::conda_package(const LoadedFile& found) {
  std::optional<CondaFile> file = conda_.owner_of(fs::canonical(found.path));
  if (!file) return std::nullopt;
  // By the name that was asked for: the file behind it changes with each patch release.
  const fs::path asked = fs::canonical(found.path.parent_path()) / found.path.filename();
  if (conda_prefix_of(asked) == file->root) file->path = asked.lexically_relative(file->root);
  return depend_on(*file);
}

}  // namespace rockpack
