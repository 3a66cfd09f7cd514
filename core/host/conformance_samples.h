#pragma once

#include "core/model/graph.h"

namespace rockpack {

// Each is a graph of this one package.
inline constexpr PackageId sample_package{};

// Each has the kinds of file that formats get wrong: empty, large, executable, linked, oddly named.
PackageGraph sample_prefix(const std::string& version);
PackageGraph sample_wheel(const std::string& version);

}  // namespace rockpack
