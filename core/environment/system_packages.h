// Which of the system's packages installed a file.
#pragma once

#include <map>
#include <set>

#include "base/reporter.h"
#include "core/model/graph.h"

namespace rockpack {

// By real path. Files that the package manager does not know are left out.
using Origins = std::map<fs::path, std::shared_ptr<const Origin>>;
Origins system_origins(const std::set<fs::path>& real_paths, Reporter& reporter);

// LICENSE.md, COPYING and the like.
bool is_license_name(const std::string& file_name);

}  // namespace rockpack
