// A file that a channel has may be old enough to prune, while nothing that is listed needs it yet. So a
// publisher notes in the catalog that it is about to.
#pragma once

#include "core/channel/offer.h"

namespace rockpack {

// `pages` has those of the arriving files. `check` is given each page that changes, and may throw. This
// throws too, if a file that is needed is being pruned.
void claim_needed_files(const std::vector<Listing>& arriving, CatalogPages pages,
                        const ChannelContext& channel, const std::function<void(const CatalogPage&)>& check);

}  // namespace rockpack
