// Passes a release on from one channel to another, through the second one's gate.
#pragma once

#include "core/channel/channel.h"
#include "core/channel/release_query.h"
#include "core/verify/context.h"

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

}  // namespace rockpack
