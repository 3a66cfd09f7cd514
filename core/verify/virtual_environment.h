// Makes an interpreter of this machine run in a new prefix, with almost none of the user's variables.
#pragma once

#include "core/environment/python.h"

namespace rockpack {

void add_interpreter(const Python& python, const fs::path& prefix);

// What it finds only through the user's LD_LIBRARY_PATH, as on clusters and self-hosted runners, by the paths
// at which it finds them. The rest of those folders must stay away from the package.
std::vector<fs::path> libraries_from_library_path(const Python& python);

}  // namespace rockpack
