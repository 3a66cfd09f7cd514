// Picks one version where a machine has several side by side.
#pragma once

#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

// Returns the matches of a glob, relative to `folder`. Where they lie in one folder for each version, as in
// rocblas/5/library, only those for the version of `library` are kept.
std::vector<fs::path> data_of_its_version(const fs::path& library, const fs::path& folder,
                                          const std::string& pattern);

// Returns the files in `folder` that fit the globs, with only one major version of each library. For the
// first library that is the one that has `version` or, if `version` is empty, the newest. For each other
// library it is the one that goes with the first. The result is empty if the first library has no such
// version.
std::vector<fs::path> libraries_of_one_version(const fs::path& folder,
                                               const std::vector<std::string>& patterns,
                                               const std::string& version);

}  // namespace rockpack
