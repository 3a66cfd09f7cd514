// Deletes old builds, in an order that leaves the channel valid wherever it is cut short: the catalog marks
// them, dependents first; they get tombstones; the indexes drop them; the files go; the marks go.
#pragma once

#include <chrono>

#include "core/channel/offer.h"

namespace rockpack {

// A release goes only if it meets each part that is set.
struct PruneRule {
  std::optional<size_t> keep;  // For each package and GPU folder.
  std::optional<std::chrono::seconds> older_than;
  bool includes_final = false;
};

struct PruneEntry {
  enum class State {
    listed,
    gone,      // Listed, but the file was deleted by other means.
    unlisted,  // Its publisher stopped before the catalog.
    marked,    // An earlier `prune` was cut short.
  };

  Listing listing;
  State state = State::listed;
  std::string why_kept;            // Empty if it goes.
  std::vector<std::string> needs;  // The paths of its siblings.
  // Its name resolves to it on some machine, so it must be in the indexes before older ones leave them.
  bool is_newest = false;
};

struct PrunePlan {
  std::vector<PruneEntry> entries;
  std::vector<StoredFile> stored;  // All that the channel holds.
  std::vector<StoredFile> abandoned_uploads;
};

inline constexpr const char* kept_as_final = "it is a final release";

// Decides what goes. It changes nothing.
PrunePlan plan_prune(const PruneRule& rule, const ChannelContext& channel);

// An entry that a publisher has changed since the plan was made stays, with all that it needs. The plan then
// says so.
void prune(PrunePlan& plan, const ChannelContext& channel);

}  // namespace rockpack
