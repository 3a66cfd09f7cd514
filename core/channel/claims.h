// Keeps `prune` from deleting a file that a publisher is about to depend on. Such a file may be old enough to
// prune, and nothing in the catalog needs it until the publisher has finished. So the publisher first notes a
// claim in the file's catalog entry.
//
// No lock is needed. `prune` marks only an entry that has not changed since it read it, so either `prune`
// sees the claim or the publisher sees the mark.
#pragma once

#include "core/channel/offer.h"

namespace rockpack {

// Claims the listed files that the arriving ones need. `pages` has the catalog pages of the arriving files'
// packages. `check` is called for each page that is about to change, and may throw. This throws too if a
// needed file is already being pruned.
void claim_needed_files(const std::vector<Listing>& arriving, CatalogPages pages,
                        const ChannelContext& channel, const std::function<void(const CatalogPage&)>& check);

}  // namespace rockpack
