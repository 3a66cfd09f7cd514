// Picks one version where a machine has several side by side.
#pragma once

#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

// The matches of a glob, relative to `folder`, without those in the folder of another version of the library.
std::vector<fs::path> data_of_its_version(const fs::path& library, const fs::path& folder,
                                          const std::string& pattern);

// The files in `folder` that fit the globs, with one major version of each library. The first library gets
// the one that has `version` or, if that is empty, the newest. The others get the one that goes with it.
// Empty if there is no such version.
std::vector<fs::path> libraries_of_one_version(const fs::path& folder,
                                               const std::vector<std::string>& patterns,
                                               const std::string& version);

}  // namespace rockpack
