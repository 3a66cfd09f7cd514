// Passes a release on from one channel to another, through the second one's gate.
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

// Gives a set of packages another version, and finds out what of their evidence still holds.
// `originals` come each after those that it needs. Makes a dist of them in `scratch`, and verifies it up to
// the load level. One package for each original, in their order.
std::vector<LocalPackage> give_new_version(const Candidates& originals, const Promotion& promotion,
                                           const fs::path& scratch, const VerifyContext& context);

}  // namespace rockpack
