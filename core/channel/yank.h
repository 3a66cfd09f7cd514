// Withdraws files from a channel for good, and deletes nothing.
#pragma once

#include "core/channel/offer.h"

namespace rockpack {

struct WithdrawnFile {
  Listing listing;
  Withdrawal withdrawal;
};

// Returns these files, and then the others that the yank takes out of the offer.
std::vector<WithdrawnFile> yank(const std::vector<Listing>& listings, const std::string& reason, bool dry_run,
                                const ChannelContext& channel);

}  // namespace rockpack
