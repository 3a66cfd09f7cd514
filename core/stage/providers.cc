#include "core/stage/providers.h"

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/environment/dependencies.h"
#include "core/rocm/libraries.h"
#include "formats/core_metadata.h"
#include "formats/manylinux.h"

namespace rockpack {

bool Providers::may_use(const StagedFile& file) const {
  // The packages of a ROCm tree may use any of each other's files. An application may not use a library that
  // a sibling only bundles, except ROCm's with --runtime depend.
  if (package_.payload().role != Role::application) return true;
  const RuntimeMode mode = package_.config().runtime;
  if (file.is_rocm) return mode == RuntimeMode::depend;
  return mode != RuntimeMode::bundle && file.reason.kind == Reason::Kind::input;
}

std::optional<Provider> Providers::sibling(const std::string& name, const ElfInfo& requester) {
  for (const StagedPackage* sibling : siblings_) {
    for (const FileId each : sibling->libraries_named(name)) {
      const FileId library = package_[each].resolves_to.value_or(each);
      if (!may_use(package_[library]) || !same_architecture(*package_[library].elf, requester)) continue;
      package_.graph().add_sibling(package_.id(), sibling->id());
      return Provider::of(library);
    }
  }
  return std::nullopt;
}

std::vector<std::string> Providers::sibling_names(const std::string& pattern) const {
  std::vector<std::string> names;
  for (const StagedPackage* sibling : siblings_) {
    for (const auto& [name, id] : sibling->libraries()) {
      const StagedFile& file = package_[id];
      if (file.elf && file.elf->soname == name && may_use(file) && matches_glob(pattern, name))
        names.push_back(name);
    }
  }
  return names;
}

Provider Providers::depend_on(const OwnedFile& file) {
  const InstalledPackage& owner = *file.owner;
  package_.graph().add_dependency(package_.id(), owner.identity);
  if (!owner.is_conda()) add_once(known_distributions_, &owner);
  if (!owner.is_conda() && followed_.insert(file.path).second) unread_.push_back(file);
  SearchPath& search = package_.payload().search_path;
  add_once(owner.is_conda() ? search.conda_prefixes : search.site_packages, owner.root);
  return {.kind = owner.is_conda() ? Provider::Kind::conda_package : Provider::Kind::python_distribution,
          .package = owner.identity.name,
          .path = file.path};
}

std::optional<Provider> Providers::known_distribution(const std::string& name) {
  std::optional<OwnedFile> file = library_among(known_distributions_, name);
  if (!file && is_rocm_library(name, rules_)) file = library_among(required_distributions(), name);
  return file ? std::optional(depend_on(*file)) : std::nullopt;
}

// Only a repaired wheel, which has a manylinux tag, can be assumed to have left a library out on purpose.
std::string Providers::distribution_leaving(const std::string& name) {
  while (!unread_.empty()) {
    const OwnedFile file = std::move(unread_.back());
    unread_.pop_back();
    const fs::path path = file.owner->root / file.path;
    const fs::path tags = file.owner->metadata / "WHEEL";
    if (!fs::is_regular_file(tags) || !Content::of_file(tags).contains("-manylinux") ||
        !fs::is_regular_file(path) || !is_elf(Content::of_file(path)))
      continue;
    for (const std::string& needed : read_elf(Content::of_file(path), path).needed) {
      if (!followed_.insert(needed).second) continue;
      if (const std::optional<OwnedFile> held = library_among(required_distributions(), needed)) {
        unread_.push_back(*held);
      } else if (!is_platform_library(needed)) {
        left_out_.emplace(needed, file.owner->identity.name);
      }
    }
  }
  return left_out_.contains(name) ? left_out_.at(name) : "";
}

std::optional<OwnedFile> Providers::library_among(const std::vector<const InstalledPackage*>& owners,
                                                  const std::string& name) {
  std::map<fs::path, std::vector<OwnedFile>> by_root;
  for (const InstalledPackage* owner : owners) {
    const auto [files, is_new] = by_root.try_emplace(owner->root);
    if (is_new) files->second = environment_.libraries_named(name, owner->root);
    if (const auto file = std::ranges::find(files->second, owner, &OwnedFile::owner);
        file != files->second.end())
      return *file;
  }
  return std::nullopt;
}

// Follows the requirements of the wheel and of the known distributions. An extension may require torch
// without linking to any of its libraries, and AMD's torch gets its ROCm from further distributions.
const std::vector<const InstalledPackage*>& Providers::required_distributions() {
  if (required_for_ == known_distributions_.size()) return required_;
  required_for_ = known_distributions_.size();
  SearchPath search = package_.payload().search_path;
  for (const fs::path& folder : environment_.pythons().site_packages())
    add_once(search.site_packages, folder);
  std::vector<Requirement> wanted;
  if (const std::optional<FileId> metadata = package_.at_path(Area::dist_info, "METADATA")) {
    for (const std::string& line : MailHeaders(package_[*metadata].content.text()).all("Requires-Dist"))
      wanted.push_back(parse_requirement(line));
    const MarkerEnvironment markers = markers_for(package_.payload().wheel->python.oldest(), "");
    std::erase_if(wanted, [&](const Requirement& each) { return !applies(each, markers); });
  }
  for (const InstalledPackage* known : known_distributions_) wanted.push_back({.name = known->identity.name});
  required_ = find_dependencies(wanted, {}, DependencyKind::python, search, environment_).found;
  std::erase_if(required_, [&](const InstalledPackage* each) { return is_itself(*each); });
  return required_;
}

// An earlier build of this very package may be installed.
bool Providers::is_itself(const InstalledPackage& installed) const {
  return installed.identity.name == normalize_project_name(package_.name());
}

std::optional<Provider> Providers::distribution(const std::string& name, const LoadedFile* found) {
  std::vector<OwnedFile> files;
  if (found == nullptr) {
    for (const fs::path& folder : environment_.pythons().site_packages())
      append(files, environment_.libraries_named(name, folder));
  } else if (const std::optional<OwnedFile> owned = environment_.distribution_owning(found->path)) {
    files = {*owned};
  } else if (const std::optional<fs::path> folder = site_packages_of(found->path)) {
    // No distribution owns the file. It was put there after the install, as a symlink, a hard link or a copy
    // of a library that one does own. AMD's devel wheel does that, and the dependency has to be on the real
    // owner.
    files = environment_.libraries_named(name, *folder);
  }
  std::erase_if(files, [&](const OwnedFile& file) { return is_itself(*file.owner); });
  // What a wheel bundles for itself is a last resort: its next release may not have it.
  std::ranges::stable_partition(
      files, [](const OwnedFile& file) { return file.path.find(".libs/") == std::string::npos; });
  return files.empty() ? std::nullopt : std::optional(depend_on(files.front()));
}

std::optional<Provider> Providers::conda_package(const LoadedFile& found) {
  std::optional<OwnedFile> file = environment_.conda_package_owning(fs::canonical(found.path));
  if (!file) return std::nullopt;
  // Use the path of the name that was asked for, and not that of the file behind the symlink, whose name
  // changes with each patch release.
  const fs::path asked = fs::canonical(found.path.parent_path()) / found.path.filename();
  if (conda_prefix_of(asked) == file->owner->root) file->path = asked.lexically_relative(file->owner->root);
  return depend_on(*file);
}

}  // namespace rockpack
