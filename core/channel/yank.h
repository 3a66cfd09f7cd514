// Withdraws files from a channel for good, without deleting them. Publishing a yanked release again does not
// bring it back.
#pragma once

#include "core/channel/offer.h"

namespace rockpack {

struct WithdrawnFile {
  Listing listing;
  Withdrawal withdrawal;
};

// Yanks the listings. Returns them, followed by the other files that are withdrawn because they can no longer
// be installed.
std::vector<WithdrawnFile> yank(const std::vector<Listing>& listings, const std::string& reason, bool dry_run,
                                const ChannelContext& channel);

}  // namespace rockpack
