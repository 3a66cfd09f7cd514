#include "core/stage/library_search.h"

#include <fmt/core.h>

#include "base/glob.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/text.h"
#include "core/rocm/libraries.h"

namespace rockpack {
namespace {

// A wheel's members are not on disk, but the resolver needs a path to expand $ORIGIN. So they get one in a
// made-up environment, which has the shape of a real one so that $ORIGIN/../.. works too.
fs::path wheel_location(const StagedFile& file) {
  const fs::path prefix = "/<environment>";
  if (file.area == Area::site_packages) return prefix / "lib/python3/site-packages" / file.path;
  return (file.area == Area::scripts ? prefix / "bin" : prefix) / file.path;
}

std::map<fs::path, FileId> wheel_members(const StagedPackage& package) {
  std::map<fs::path, FileId> members;
  for (const auto& [name, id] : package.libraries())
    if (package[id].source.empty()) members.emplace(wheel_location(package[id]), id);
  return members;
}

LoaderSettings loader_settings(const StagedPackage& package, const std::map<fs::path, FileId>& members,
                               LoaderSettings settings) {
  for (const std::string& folder : split(environment_variable("LD_LIBRARY_PATH"), ":;"))
    settings.library_path.push_back(fs::absolute(folder));
  for (const auto& [location, id] : members) {
    const StagedFile& file = package[id];
    settings.planned_files[location] = file.resolves_to ? package[*file.resolves_to].elf : file.elf;
  }
  return settings;
}

}  // namespace

LibrarySearch::LibrarySearch(const StagedPackage& package, std::optional<RocmTree> tree, const Rules& rules,
                             LoaderSettings loader)
    : package_(package),
      tree_(std::move(tree)),
      rules_(rules),
      wheel_members_(wheel_members(package)),
      resolver_(loader_settings(package, wheel_members_, std::move(loader))) {}

fs::path LibrarySearch::location_of(const StagedFile& file) const {
  return file.source.empty() ? wheel_location(file) : file.source;
}

std::optional<FileId> LibrarySearch::file_at(const fs::path& location) const {
  if (const auto member = wheel_members_.find(location.lexically_normal()); member != wheel_members_.end())
    return member->second;
  return package_.from_source(fs::weakly_canonical(location));
}

Resolution LibrarySearch::find_in(const std::vector<fs::path>& folders, const std::string& name,
                                  const Requester& requester) {
  for (const fs::path& folder : folders) {
    // The loader takes a name with a slash as a path, so this tries just the one file.
    Resolution resolution = resolver_.resolve(folder / name, requester);
    if (resolution.found) return resolution;
  }
  return {};
}

Resolution LibrarySearch::find(const std::string& name, const Requester& requester) {
  for (const fs::path included : package_.config().include) {
    if (included.has_parent_path() && matches_glob(included.filename(), name))
      return resolver_.resolve(fs::absolute(included).parent_path() / name, requester);
  }
  const bool tree_first = tree_ && is_rocm_library(name, rules_);
  Resolution in_tree = tree_first ? find_in(tree_->library_folders(), name, requester) : Resolution{};
  if (in_tree.found) return in_tree;
  Resolution resolution = resolver_.resolve(name, requester);
  if (resolution.found || !tree_) return resolution;
  resolution.found = find_in(tree_->library_folders(), name, requester).found;
  for (const fs::path& folder : tree_->library_folders())
    resolution.searched.push_back({.place = folder, .because = "the ROCm tree"});
  return resolution;
}

Resolution LibrarySearch::find_near(const std::string& name, const Requester& requester) {
  Resolution beside = find_in({requester->path.parent_path()}, name, requester);
  return beside.found ? beside : find(name, requester);
}

std::vector<fs::path> LibrarySearch::expand(const std::string& pattern, const Requester& requester) {
  std::vector<fs::path> folders{requester->path.parent_path()};
  for (const fs::path included : package_.config().include) {
    if (included.has_parent_path() && included.filename() == pattern)
      folders = {fs::absolute(included).parent_path()};
  }
  if (tree_) append(folders, tree_->library_folders());
  // No file has the pattern as its name, so resolving it lists all of the loader's folders.
  for (const SearchedPlace& searched : resolver_.resolve(pattern, requester).searched)
    folders.emplace_back(searched.place);
  for (const fs::path& folder : folders) {
    std::vector<fs::path> matches = children_matching(folder, pattern);
    std::erase_if(matches, [&](const fs::path& match) { return !resolver_.resolve(match, requester).found; });
    if (!matches.empty()) return matches;
  }
  return {};
}

std::vector<std::string> describe_search(const std::vector<SearchedPlace>& searched) {
  std::vector<std::string> notes;
  for (auto group = searched.begin(); group != searched.end();) {
    const std::string& because = group->because;
    std::vector<std::string> places;
    for (; group != searched.end() && group->because == because; ++group)
      places.push_back(group->skipped.empty() ? group->place
                                              : fmt::format("{} ({})", group->place, group->skipped));
    notes.push_back(fmt::format("looked in {}: {}", because == "default" ? "the default folders" : because,
                                join(places, ", ")));
  }
  return notes;
}

}  // namespace rockpack
