// Decides what `prune` deletes. It changes nothing.
#pragma once

#include <chrono>

#include "core/channel/catalog.h"
#include "core/host/format.h"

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
  std::vector<std::string> needs;  // The paths of its siblings. Read only if anything goes.
  // Of the newest builds, which must be in the indexes before older ones leave them.
  std::optional<ArchiveInfo> archive;
};

struct PrunePlan {
  std::vector<PruneEntry> entries;
  std::vector<StoredFile> stored;  // All that the channel holds.
  std::vector<StoredFile> abandoned_uploads;
};

inline constexpr const char* kept_as_final = "it is a final release";

PrunePlan plan_prune(const Store& store, const PruneRule& rule, const Formats& formats, Reporter& reporter);

}  // namespace rockpack
