#pragma once

#include <string>
#include <string_view>

namespace rockpack {

// Throws, naming `origin`, if the JSON text is nested too deeply. Copying, comparing and printing JSON are
// recursive and could overflow the stack, so call this on untrusted text before parsing it.
void require_shallow_json(std::string_view text, const std::string& origin);

}  // namespace rockpack
