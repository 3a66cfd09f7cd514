// Passes a release on from one channel to another, through the second one's gate.
#pragma once

#include "core/channel/channel.h"

namespace rockpack {

struct Promotion {
  std::shared_ptr<const Store> source;
  ReleaseQuery release;
  std::vector<PublicKey> trusted;
  std::vector<Evidence> new_evidence;
  std::string new_version;  // Empty to keep the files as they are.
  WriteSettings settings;
};

std::vector<ReportedPackage> promote(const Promotion& promotion, const Destination& destination,
                                     const Config& config, const Formats& formats);

}  // namespace rockpack
