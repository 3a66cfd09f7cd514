// Which Debian package installed a file.
#pragma once

#include <map>
#include <set>

#include "core/model/graph.h"

namespace rockpack {

// Reads dpkg's database once for all of `real_paths`. Files that it does not know are not in the result.
std::map<fs::path, std::shared_ptr<const Origin>> dpkg_origins(const std::set<fs::path>& real_paths);

}  // namespace rockpack
