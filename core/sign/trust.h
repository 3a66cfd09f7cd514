// Checks the signature of a local archive, for `verify --trust`.
#pragma once

#include <vector>

#include "base/content.h"
#include "base/error.h"

namespace rockpack {

// Returns what is wrong with <archive>.sigstore.json: nothing, if one of these public keys signed it for the
// archive's name and bytes. A key that cannot be read is a usage error, and throws.
std::vector<Diagnostic> check_signature(const fs::path& archive,
                                        const std::vector<std::string>& trusted_keys);

}  // namespace rockpack
