// Copies a release from one channel to another. Each signature and digest is checked, the release is judged
// by the new channel's gate, and a new statement is signed that names the old digest. Waivers and
// supersessions are not carried over.
#pragma once

#include "core/channel/release.h"
#include "core/channel/release_query.h"
#include "core/verify/installed_packages.h"

namespace rockpack {

struct Promotion {
  std::shared_ptr<const Store> source;
  ReleaseQuery release;
  std::vector<PublicKey> trusted;
  std::vector<Evidence> new_evidence;
  std::string new_version;  // Empty to keep the files as they are.
  WriteSettings settings;
};

std::vector<PublishedPackage> promote(const Promotion& promotion, const Destination& destination,
                                      const VerifyContext& context);

// Gives a set of packages another version, and works out which of their evidence still holds. Each of
// `originals` must come after those that it needs. This makes a dist of the new archives in `scratch`, and
// verifies it up to the load level. Returns one package for each original, in the same order.
std::vector<LocalPackage> give_new_version(const Candidates& originals, const Promotion& promotion,
                                           const fs::path& scratch, const VerifyContext& context);

}  // namespace rockpack
