#include "core/stage/symlinks.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/stage/disk_files.h"

namespace rockpack {
namespace {

constexpr int most_links_in_a_row = 40;  // As in Linux.

using Packages = std::vector<const StagedPackage*>;

struct Place {
  const StagedPackage* package;
  size_t index;
  const Entry& entry() const { return (*package)[index]; }
};

Packages with_first(const StagedPackage& package, Packages others) {
  others.insert(others.begin(), &package);
  return others;
}

std::string target_path(const Entry& link) {
  return (fs::path(link.path).parent_path() / link.link_target).lexically_normal();
}

// The file that a link's text leads to among the packages' own paths.
std::optional<Place> follow(const Entry& link, const Packages& packages) {
  const Entry* current = &link;
  for (int step = 0; step < most_links_in_a_row; ++step) {
    const std::string path = target_path(*current);
    const auto holder = std::ranges::find_if(
        packages, [&](auto* each) { return each->at_path(link.area, path).has_value(); });
    if (holder == packages.end()) break;
    const Place place{*holder, *(*holder)->at_path(link.area, path)};
    if (place.entry().link_target.empty()) return place;
    current = &place.entry();
  }
  return std::nullopt;
}

// The path that a file or folder on disk has in the packages, if they hold it.
std::optional<fs::path> packaged_path(const fs::path& real, const Packages& packages) {
  const bool is_folder = fs::is_directory(real);
  const std::string inside = (real / "").string();
  for (const StagedPackage* package : packages) {
    if (const std::optional<size_t> index = package->from_source(real)) return (*package)[*index].path;
    if (!is_folder) continue;
    for (const Entry& entry : package->payload.entries) {
      if (!entry.source.native().starts_with(inside)) continue;
      const std::string rest = entry.source.native().substr(inside.size());
      if (("/" + entry.path).ends_with("/" + rest))
        return "./" + entry.path.substr(0, entry.path.size() - rest.size());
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

void settle(const Entry& link, const Packages& packages, StagedPackage& settled, Diagnostics& diagnostics) {
  std::error_code leads_nowhere;
  const fs::path real = link.source.empty() ? fs::path() : fs::canonical(link.source, leads_nowhere);
  const std::optional<Place> place = follow(link, packages);
  if (place && (real.empty() || place->entry().source == real)) {
    settled.add(link);
  } else if (real.empty()) {
    diagnostics.warning({.message = fmt::format("{}: the link {} is left out, because {} leads to no file",
                                                settled.name(), link.path, link.link_target)});
  } else if (const std::optional<fs::path> path = packaged_path(real, packages)) {
    Entry relative = link;
    relative.link_target = relative_link(*path, link.path);
    settled.add(std::move(relative));
  } else if (settled.payload.role == Role::devel && link.path.ends_with(".so")) {
    throw Error(Diagnostic{.message = fmt::format("{}: no package holds {}, which {} links to",
                                                  settled.name(), real.filename().string(), link.path),
                           .help = "give some package of the config the same component without -devel"},
                ExitCode::usage);
  } else if (link.source.native().starts_with((real / "").native())) {
    diagnostics.warning(
        {.message = fmt::format("{}: the link {} is left out, because {} is a folder above it",
                                settled.name(), link.path, link.link_target)});
  } else {
    add_from_disk(settled, real, link.area, link.path, link.reason, Symlinks::follow);
  }
}

bool is_link(const Entry& entry) { return !entry.link_target.empty(); }

}  // namespace

void normalize_symlinks(StagedPackage& package, const Packages& siblings, Diagnostics& diagnostics) {
  if (std::ranges::none_of(package.payload.entries, is_link)) return;
  const Packages packages = with_first(package, siblings);
  StagedPackage settled;
  settled.payload = package.payload;
  settled.payload.entries.clear();
  for (const Entry& entry : package.payload.entries) {
    if (is_link(entry)) {
      settle(entry, packages, settled, diagnostics);
    } else {
      settled.add(entry);
    }
  }
  package = std::move(settled);
}

void resolve_symlinks(StagedPackage& package, const Packages& siblings) {
  const Packages packages = with_first(package, siblings);
  for (size_t index = 0; index < package.size(); ++index) {
    Entry& link = package[index];
    const std::optional<Place> place = is_link(link) ? follow(link, packages) : std::nullopt;
    if (!place) continue;
    link.is_rocm = place->entry().is_rocm;
    if (place->package == &package) {
      link.resolves_to = {.kind = Provider::Kind::payload, .entry = place->index};
      if (place->entry().elf) package.add_library_name(file_name_of(link), index);
    } else {
      const PackageConfig& sibling = place->package->payload.package;
      link.resolves_to = {.kind = Provider::Kind::sibling, .entry = place->index, .package = sibling.name};
      package.add_dependency({.name = sibling.name, .version = sibling.version});
    }
  }
}

}  // namespace rockpack
