#include "core/stage/symlinks.h"

#include <fmt/core.h>

#include "base/text.h"
#include "core/stage/disk_files.h"

namespace rockpack {
namespace {

constexpr int most_links_in_a_row = 40;  // As in Linux.

using Packages = std::vector<const StagedPackage*>;

Packages with_first(const StagedPackage& package, Packages others) {
  others.insert(others.begin(), &package);
  return others;
}

// The file that a symlink's text leads to among the packages' own paths.
std::optional<FileId> follow(const StagedFile& link, const Packages& packages) {
  const StagedFile* current = &link;
  for (int step = 0; step < most_links_in_a_row; ++step) {
    const std::string path =
        (fs::path(current->path).parent_path() / current->link_target).lexically_normal();
    std::optional<FileId> next;
    for (auto package = packages.begin(); !next && package != packages.end(); ++package)
      next = (*package)->at_path(link.area, path);
    if (!next) break;
    current = &(*packages.front())[*next];
    if (current->link_target.empty()) return next;
  }
  return std::nullopt;
}

// The first of the packages that has the folder which a symlink's text leads to, or null.
const StagedPackage* holder_of_folder(const StagedFile& link, const Packages& packages) {
  const std::string folder =
      (fs::path(link.path).parent_path() / link.link_target / "file").lexically_normal().parent_path();
  for (const StagedPackage* package : packages)
    if (is_contained_path(folder) && package->has_folder(link.area, folder)) return package;
  return nullptr;
}

// The path that a file or folder on disk has in the packages, if they hold it.
std::optional<fs::path> packaged_path(const fs::path& real, const Packages& packages) {
  const bool is_folder = fs::is_directory(real);
  const std::string inside = (real / "").string();
  for (const StagedPackage* package : packages) {
    if (const std::optional<FileId> file = package->from_source(real)) return (*package)[*file].path;
    if (!is_folder) continue;
    for (const FileId id : package->files()) {
      const StagedFile& file = (*package)[id];
      if (!file.source.native().starts_with(inside)) continue;
      const std::string rest = file.source.native().substr(inside.size());
      if (("/" + file.path).ends_with("/" + rest))
        return "./" + file.path.substr(0, file.path.size() - rest.size());
    }
  }
  return std::nullopt;
}

std::string relative_link(const fs::path& target, const std::string& link) {
  const fs::path root = "/";
  fs::path absolute = (root / target).lexically_normal();
  if (!absolute.has_filename()) absolute = absolute.parent_path();
  return absolute.lexically_relative((root / link).parent_path());
}

// What becomes of a symlink: it stays with `link_target`, or gives way to the file or folder at
// `replacement`. If both are empty, it is left out.
struct Decision {
  std::string link_target;
  fs::path replacement;
};

Decision decide(const StagedFile& link, const Packages& packages, Diagnostics& diagnostics) {
  const StagedPackage& package = *packages.front();
  std::error_code leads_nowhere;
  const fs::path real = link.source.empty() ? fs::path() : fs::canonical(link.source, leads_nowhere);
  const std::optional<FileId> target = follow(link, packages);
  if (target && (real.empty() || package[*target].source == real)) return {.link_target = link.link_target};
  if (real.empty() && holder_of_folder(link, packages)) return {.link_target = link.link_target};
  if (real.empty()) {
    diagnostics.warning({.message = fmt::format("{}: the symlink {} is left out, because {} leads to no file",
                                                package.name(), link.path, link.link_target)});
    return {};
  }
  if (const std::optional<fs::path> path = packaged_path(real, packages))
    return {.link_target = relative_link(*path, link.path)};
  if (package.payload().role == Role::devel && link.path.ends_with(".so")) {
    throw Error(Diagnostic{.message = fmt::format("{}: no package holds {}, which the symlink {} leads to",
                                                  package.name(), real.filename().string(), link.path),
                           .help = "give some package of the config the same component without -devel"},
                ExitCode::usage);
  }
  if (!link.source.native().starts_with((real / "").native())) return {.replacement = real};
  diagnostics.error(
      {.message = fmt::format("{}: the symlink {} cannot be packaged, because {} is a folder above it",
                              package.name(), link.path, link.link_target),
       .help = "list it under `omit:`"});
  return {};
}

}  // namespace

void normalize_symlinks(StagedPackage& package, const Packages& siblings, Diagnostics& diagnostics) {
  const Packages packages = with_first(package, siblings);
  std::map<FileId, Decision> decisions;
  for (const FileId id : package.files())
    if (!package[id].link_target.empty()) decisions[id] = decide(package[id], packages, diagnostics);
  if (decisions.empty()) return;

  for (const FileId id : package.take_files()) {
    StagedFile& file = package[id];
    if (const auto decision = decisions.find(id); decision != decisions.end()) {
      const auto& [link_target, replacement] = decision->second;
      if (!replacement.empty())
        add_from_disk(package, replacement, file.area, file.path, file.reason, Symlinks::follow);
      if (link_target.empty()) continue;
      file.link_target = link_target;
    }
    package.put_back(id);
  }
}

void resolve_symlinks(StagedPackage& package, const Packages& siblings) {
  const Packages packages = with_first(package, siblings);
  for (const FileId id : package.files()) {
    StagedFile& link = package[id];
    if (link.link_target.empty()) continue;
    link.resolves_to = follow(link, packages);
    if (!link.resolves_to) {
      const StagedPackage* holder = holder_of_folder(link, packages);
      if (holder && holder != &package) package.graph().add_sibling(package.id(), holder->id());
      continue;
    }
    const StagedFile& target = package[*link.resolves_to];
    link.is_rocm = target.is_rocm;
    if (target.package != package.id()) {
      package.graph().add_sibling(package.id(), target.package);
    } else if (target.elf) {
      package.add_library_name(link.name(), id);
    }
  }
}

}  // namespace rockpack
