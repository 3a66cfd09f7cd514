#pragma once

#include <vector>

#include "base/content.h"
#include "base/error.h"

namespace rockpack {

// Empty if <archive>.sigstore.json is signed by one of these public keys, for the archive's name and bytes.
// A key that cannot be read is a usage error, and throws.
std::vector<Diagnostic> check_signature(const fs::path& archive,
                                        const std::vector<std::string>& trusted_keys);

}  // namespace rockpack
