#pragma once

#include <vector>

#include "base/content.h"

namespace rockpack {

// The paths that a pattern matches, sorted. A path component that exists exactly as it is written is not read
// as a pattern, so that a folder can have brackets in its name.
std::vector<fs::path> expand_glob(const fs::path& pattern);

// The names in a folder that match, sorted. None if there is no such folder.
std::vector<fs::path> children_matching(const fs::path& folder, const std::string& pattern);

bool is_glob(const std::string& text);
// The literal text before the first wildcard, with which every match begins.
inline std::string glob_prefix(const std::string& pattern) {
  return pattern.substr(0, pattern.find_first_of("*?["));
}

}  // namespace rockpack
