// Releases of a channel as a dist on disk, for `diff`. Digests are checked, and signatures are not.
#pragma once

#include "core/channel/listing.h"
#include "core/dist/dist.h"
#include "core/store/store.h"

namespace rockpack {

void download_into(const Dist& dist, const std::vector<Listing>& listings, const Store& store,
                   Reporter& reporter);

// The predecessors of these packages, with their device packages. It may be empty.
std::vector<Listing> find_previous(const std::vector<Listing>& packages, const Store& store);

}  // namespace rockpack
