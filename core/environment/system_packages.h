// Which of the system's packages installed a file.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "base/reporter.h"
#include "core/model/graph.h"

namespace rockpack {

// By real path. Files that the package manager does not know are left out.
using Origins = std::map<fs::path, std::shared_ptr<const Origin>>;

// The real paths that a system package may own, by each spelling that a database may have for them.
using Spellings = std::unordered_map<std::string, fs::path>;
Spellings system_spellings(const std::set<fs::path>& real_paths);

Origins dpkg_origins(const Spellings& wanted);
Origins rpm_origins(const Spellings& wanted, Reporter& reporter);

// LICENSE.md, COPYING and the like.
bool is_license_name(const std::string& file_name);

// "pkg:deb/ubuntu/zlib1g@1.3", with this machine's distribution.
std::string system_purl(const std::string& type, const std::string& name, const std::string& version);

}  // namespace rockpack
