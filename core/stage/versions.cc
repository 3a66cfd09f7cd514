#include "core/stage/versions.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/glob.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/libraries.h"
#include "rpath/sections.h"

namespace rockpack {
namespace {

constexpr const char* version_characters = "0123456789.";

bool is_version(const std::string& text) {
  return text.find_first_not_of(version_characters) == std::string::npos && try_parse_version(text);
}

std::string major_of(const std::string& version) { return version.substr(0, version.find('.')); }

std::string stem_of(const fs::path& library) {
  const std::string name = library.filename();
  return name.substr(0, name.find(".so"));
}

std::string newest(const std::set<std::string>& versions) {
  return std::ranges::max(versions, {}, [](const std::string& each) { return try_parse_version(each); });
}

// rocblas/5/library is "rocblas/", "5" and "/library".
struct VersionedPath {
  std::string before;
  std::string version;
  std::string after;
};

std::optional<VersionedPath> find_version(const fs::path& path) {
  const std::vector<std::string> parts = split(path.native(), "/");
  for (size_t i = parts.size() - 1; i-- > 1;)
    if (is_version(parts[i])) return VersionedPath{parts[i - 1] + "/", parts[i], "/" + parts[i + 1]};
  return std::nullopt;
}

// The version that stands between the same two folders in the library's own text; empty if there is none.
std::string version_named_in(const std::string& constants, const VersionedPath& like) {
  for (size_t at = constants.find(like.before); at != std::string::npos;
       at = constants.find(like.before, at + 1)) {
    const size_t start = at + like.before.size();
    const size_t end = std::min(constants.find_first_not_of(version_characters, start), constants.size());
    if (end > start && constants.compare(end, like.after.size(), like.after) == 0)
      return constants.substr(start, end - start);
  }
  return "";
}

// Chooses which of the data's `versions` belongs to the library. A version among the library's own strings
// counts first, and then the major version in its name. Failing that, it is the newest that does not belong
// to another installed version of the library, or "" if they all do.
std::string choose_version(const fs::path& library, const VersionedPath& like,
                           std::set<std::string> versions) {
  const std::string constants = read_constants(Content::of_file(library), library).text();
  if (std::string named = version_named_in(constants, like); !named.empty()) return named;
  for (const std::string& version : versions)
    if (version != major_of(version) && constants.find(version + '\0') != std::string::npos) return version;

  std::set<std::string> fitting = versions;
  std::erase_if(fitting, [&](const std::string& each) {
    return major_of(each) != major_of(version_in_name(library.filename()));
  });
  if (!fitting.empty()) return newest(fitting);
  std::erase_if(versions, [&](const std::string& each) {
    return fs::exists(library.parent_path() / (stem_of(library) + ".so." + major_of(each)));
  });
  return versions.empty() ? "" : newest(versions);
}

// Empty for a library with no version, such as a linker name that is not a symlink.
std::string major_of_library(const fs::path& file) {
  const std::string own = version_in_name(file.filename());
  return major_of(own.empty() && fs::is_symlink(file) ? version_in_name(fs::weakly_canonical(file).filename())
                                                      : own);
}

// Chooses which of the `majors` of the library `stem` goes with the component's first library: the one that
// `first` names, or else the one with the same number, or else the newest that is not among `first_majors`.
// Those are all the major versions that the tree has of the first library. Returns "" if each of `majors`
// belongs to another of them.
std::string major_that_goes_with(const fs::path& first, const std::set<std::string>& first_majors,
                                 const std::string& stem, std::set<std::string> majors) {
  if (majors.size() == 1 && first_majors.size() == 1) return *majors.begin();
  // Its NEEDED entries and the names that it opens are all strings in the file.
  std::vector<std::string> names;
  for (const std::string& major : majors) names.push_back(stem + ".so." + major);
  names = versions_opened_by(Content::of_file(first), "", names);
  if (!names.empty()) return version_in_name(names.back());
  if (majors.contains(major_of_library(first))) return major_of_library(first);
  std::erase_if(majors, [&](const std::string& major) { return first_majors.contains(major); });
  return majors.empty() ? "" : newest(majors);
}

}  // namespace

std::vector<fs::path> data_of_its_version(const fs::path& library, const fs::path& folder,
                                          const std::string& pattern) {
  std::vector<fs::path> matches;
  std::set<std::string> versions;
  VersionedPath like;
  for (const fs::path& match : expand_glob(folder / pattern)) {
    matches.emplace_back(match.native().substr((folder / "").native().size()));
    if (const std::optional<VersionedPath> found = find_version(matches.back()))
      versions.insert((like = *found).version);
  }
  // A rule that spells out a version means that one.
  if (versions.empty() || pattern.find("/*/") == std::string::npos) return matches;
  const std::string chosen = choose_version(library, like, versions);
  std::erase_if(matches, [&](const fs::path& match) {
    const std::optional<VersionedPath> found = find_version(match);
    return found && found->version != chosen;
  });
  return matches;
}

std::vector<fs::path> libraries_of_one_version(const fs::path& folder,
                                               const std::vector<std::string>& patterns,
                                               const std::string& version) {
  std::vector<fs::path> files;
  for (const std::string& pattern : patterns) append(files, children_matching(folder, pattern));
  if (files.empty()) return files;
  std::map<std::string, std::set<std::string>> majors;
  std::map<std::string, fs::path> first_by_major;
  for (const fs::path& file : files) {
    const std::string major = major_of_library(file);
    if (major.empty() || !fs::exists(file)) continue;
    majors[stem_of(file)].insert(major);
    if (stem_of(file) == stem_of(files.front()) &&
        (version.empty() || (version_in_name(file.filename()) + ".").starts_with(version + ".")))
      first_by_major[major] = file;
  }
  if (first_by_major.empty() && !version.empty()) return {};

  const std::set<std::string> first_majors =
      majors.contains(stem_of(files.front())) ? majors.at(stem_of(files.front())) : std::set<std::string>{};
  std::map<std::string, std::string> chosen;
  const std::string first_major = first_by_major.empty() ? ""
                                  : version.empty()      ? newest(first_majors)
                                                         : major_of(version);
  const fs::path first = first_major.empty() ? files.front() : first_by_major.at(first_major);
  for (const auto& [stem, its_majors] : majors)
    chosen[stem] =
        stem == stem_of(first) ? first_major : major_that_goes_with(first, first_majors, stem, its_majors);
  std::erase_if(files, [&](const fs::path& file) {
    const std::string major = major_of_library(file);
    return !major.empty() && chosen.contains(stem_of(file)) && major != chosen.at(stem_of(file));
  });
  return files;
}

}  // namespace rockpack
