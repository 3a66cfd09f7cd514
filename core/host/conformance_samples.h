#pragma once

#include "core/model/payload.h"

namespace rockpack {

// Each has the kinds of file that formats get wrong: empty, large, executable, linked, oddly named.
Payload sample_prefix(const std::string& version);
Payload sample_wheel(const std::string& version);

}  // namespace rockpack
