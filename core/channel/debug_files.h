// A channel keeps each debug file once, under its id, for all the packages whose statements name it.
#pragma once

#include "core/channel/channel.h"

namespace rockpack {

// Why the dist's debug files are not those that the record names, or "".
std::string find_debug_damage(const ArtifactRecord& record);

// These are for Upload::send_debug_file. The first sends from the record's dist.
Upload::SendDebugFile debug_files_from_dist(const ArtifactRecord& record);
Upload::SendDebugFile debug_files_from_channel(const Store& source);

// Sends those of the uploads' debug files that the channel lacks. It adds to `settled` the ids that a second
// call need not look at: all but those that it found there, which `prune` may yet take.
void store_debug_files(const std::vector<const Upload*>& uploads, const Store& store,
                       std::set<std::string>& settled, Reporter& reporter);

// Deletes those that the going files name, and that neither the staying ones nor any in the catalog do.
void prune_debug_files(const std::vector<Listing>& going, std::vector<Listing> staying, const Store& store,
                       Reporter& reporter);

}  // namespace rockpack
