// A tombstone is what stays of a pruned file: its path and digest, so that the path is never published again
// with other bytes. Each is a small file of its own under pruned/, so that no page grows with their number.
#pragma once

#include "core/channel/listing.h"
#include "core/store/store.h"

namespace rockpack {

struct Tombstone {
  std::string sha256;
  bool was_sound = true;  // False if it was yanked or had failed. Even the same bytes may not return then.
};

std::string tombstone_key(const std::string& path);
std::optional<Tombstone> read_tombstone(const Store& store, const std::string& path);
void write_tombstone(const Store& store, const Listing& listing);

struct Tombstoned {
  std::vector<Listing> pruned;
  std::vector<Listing> restored;  // Pruned once, but listed again since.
};

// Finds those of the files that `prune` has deleted at some time, perhaps while this command was at work on
// them.
Tombstoned find_tombstoned(const std::vector<Listing>& listings, const Store& store);

// The files that have a tombstone but are still stored. That happens in a copy of a channel, when the
// original is pruned and then copied over it again.
std::vector<std::string> paths_with_tombstones(const Store& store);

}  // namespace rockpack
