#pragma once

#include <string>
#include <vector>

namespace rockpack {

// Each PEM block of a text, laid out as OpenSSL wants it. Pasting a key indents it, or turns its line ends
// into spaces or into a backslash and an n.
std::vector<std::string> pem_blocks(const std::string& pasted);

}  // namespace rockpack
