// How conda writes a dependency: "name", "name >=1.2,<2" or "name ==1.2 build".
#pragma once

#include <rockpack/values.hpp>

#include "formats/version.h"
#include "plugins/conda/info.h"

namespace rockpack::conda {

std::string to_spec(const std::string& name, const std::vector<Specifier>& specifiers);
std::string exact_spec(const std::string& name, const std::string& version, const std::string& build);
// From this version up to the next minor one, as ROCm keeps its ABI.
std::string compatible_spec(const std::string& name, const std::string& version);

// All that the host learns of a package from its index.json.
sdk::Package describe(const Identity& identity);

}  // namespace rockpack::conda
