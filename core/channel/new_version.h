// Gives a set of packages another version, and finds out what of their evidence still holds.
#pragma once

#include "core/channel/promote.h"
#include "core/channel/release.h"

namespace rockpack {

// `originals` come each after those that it needs. Makes a dist of them in `scratch`, and verifies it up to
// the load level. One package for each original, in their order.
std::vector<LocalPackage> give_new_version(const Candidates& originals, const Promotion& promotion,
                                           const fs::path& scratch, const VerifyContext& context);

}  // namespace rockpack
