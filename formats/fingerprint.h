#pragma once

#include "base/content.h"

namespace rockpack {

// A hex id that is unique to these bytes, computed without reading the files that they come from. It is valid
// on one machine until it restarts. Empty if the files' timestamps cannot be trusted.
std::string fingerprint_of(const Content& content);

// The same bytes, which a fingerprint then knows by `identity` instead of reading them.
Content with_identity(Content content, std::string identity);

}  // namespace rockpack
