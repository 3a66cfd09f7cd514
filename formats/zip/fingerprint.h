#pragma once

#include "base/content.h"

namespace rockpack {

// A name, in hex, that only these very bytes can have, found without reading the files that they come from.
// It holds on this machine until it restarts. Empty if the files cannot vouch for their bytes.
std::string fingerprint_of(const Content& content);

}  // namespace rockpack
