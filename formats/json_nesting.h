#pragma once

#include <string>
#include <string_view>

namespace rockpack {

// Copying, comparing and printing JSON recurse, so untrusted text has its depth checked before it is parsed.
// Throws, naming `origin`.
void require_shallow_json(std::string_view text, const std::string& origin);

}  // namespace rockpack
