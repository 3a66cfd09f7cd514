// Finds out which dpkg or RPM package of the build machine installed a file, and what its licences are.
#pragma once

#include <map>
#include <set>

#include "base/reporter.h"
#include "core/model/graph.h"

namespace rockpack {

// Maps a file's real path to its package. Files that no package manager knows are left out.
using Origins = std::map<fs::path, std::shared_ptr<const Origin>>;
Origins system_origins(const std::set<fs::path>& real_paths, Reporter& reporter);

// LICENSE.md, COPYING and the like.
bool is_license_name(const std::string& file_name);

}  // namespace rockpack
