// What the loader would bring in for installed files, worked out without running them.
#pragma once

#include "core/verify/workspace.h"

namespace rockpack {

// The package's programs and libraries that this machine can load.
std::vector<fs::path> dynamic_files(const Installation& package, const Workspace& workspace);

// Whether it came from an archive of the dist, and not from this machine.
bool is_installed(const fs::path& file, const Workspace& workspace);

// The files and all that they need, each once, by the paths at which they are found.
std::vector<fs::path> with_needed(const std::vector<fs::path>& files, const Workspace& workspace);

// Whether a file of this machine that the package loads, such as an external, needs it and cannot find it.
bool is_lacked_by_hosts_file(const std::string& library, const Workspace& workspace);

}  // namespace rockpack
