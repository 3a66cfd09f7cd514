// How conda writes a dependency: "name", "name >=1.2,<2" or "name ==1.2 build".
#pragma once

#include <rockpack/values.hpp>

#include "formats/version.h"
#include "plugins/conda/info.h"

namespace rockpack::conda {

std::string to_spec(const std::string& name, const std::vector<Specifier>& specifiers);
std::string exact_spec(const std::string& name, const std::string& version, const std::string& build);
// Allows this version and later ones before the next minor version, which is how long ROCm keeps its ABI.
std::string compatible_spec(const std::string& name, const std::string& version);

// Describes a package to rockpack from its index.json. The files and site-packages are left for the caller.
sdk::Package describe(const Identity& identity);

}  // namespace rockpack::conda
