// A conda shard is named by its digest, so each change leaves one behind. Clients may keep its index for
// days, so pruned/shards.json says when each was first found to be out of use.
#pragma once

#include <set>

#include "core/store/store.h"

namespace rockpack {

// Those that no index has named for a week. `current` has the pages of the indexes that were just written.
std::vector<StoredFile> expired_shards(const std::vector<StoredFile>& stored,
                                       const std::set<std::string>& current, const Store& store);

}  // namespace rockpack
