// Deletes old builds from a channel. The steps come in an order that leaves the channel valid wherever they
// are cut short, and the next run finishes the job:
//
// 1. The catalog marks the files as being pruned, dependents first.
// 2. Each file gets a tombstone.
// 3. The indexes drop the files.
// 4. The files are deleted.
// 5. The marks are removed from the catalog.
#pragma once

#include <chrono>

#include "core/channel/offer.h"

namespace rockpack {

// A release is pruned only if each rule that is set allows it.
struct PruneRule {
  std::optional<size_t> keep;  // How many of the newest releases to keep, for each package and GPU folder.
  std::optional<std::chrono::seconds> older_than;
  bool includes_final = false;
};

struct PruneEntry {
  enum class State {
    listed,
    gone,      // Listed, but the file was deleted by other means.
    unlisted,  // Stored and signed, but its publisher has not added it to the catalog.
    marked,    // Marked in the catalog by an earlier `prune` that was cut short.
  };

  Listing listing;
  State state = State::listed;
  std::string why_kept;            // Empty if it goes.
  std::vector<std::string> needs;  // The paths of its siblings.
  // Its package's bare name resolves to it on some machine, so it must be in the indexes before older files
  // leave them.
  bool is_newest = false;
};

struct PrunePlan {
  std::vector<PruneEntry> entries;
  std::vector<StoredFile> stored;  // Every key in the channel's store.
  std::vector<StoredFile> abandoned_uploads;
};

inline constexpr const char* kept_as_final = "it is a final release";

// Decides what goes. It changes nothing.
PrunePlan plan_prune(const PruneRule& rule, const ChannelContext& channel);

// Carries out the plan. An entry that a publisher has changed since the plan was made stays, with all that it
// needs, and its `why_kept` in `plan` is updated to say so.
void prune(PrunePlan& plan, const ChannelContext& channel);

}  // namespace rockpack
