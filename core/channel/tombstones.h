// What stays of a pruned file, so that its name never leads to other bytes. Each has a key of its own, so
// that no page grows with them.
#pragma once

#include "core/channel/listing.h"
#include "core/store/store.h"

namespace rockpack {

struct Tombstone {
  std::string sha256;
  bool was_sound = true;  // Neither yanked nor failed.
};

std::string tombstone_key(const std::string& path);
std::optional<Tombstone> read_tombstone(const Store& store, const std::string& path);
void write_tombstone(const Store& store, const Listing& listing);

struct Tombstoned {
  std::vector<Listing> pruned;
  std::vector<Listing> restored;  // Listed again since.
};

// Which of these files `prune` has taken at some time, perhaps while this command was at work on them.
Tombstoned find_tombstoned(const std::vector<Listing>& listings, const Store& store);

// The files that have a tombstone and are still there, as in a copy of a channel that was pruned since.
std::vector<std::string> paths_with_tombstones(const Store& store);

}  // namespace rockpack
