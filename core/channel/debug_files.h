// The debug information in a channel's debuginfod/ folder. Each debug file is stored once, under its build
// id, and is shared by all the packages whose statements name it.
#pragma once

#include "core/channel/channel.h"

namespace rockpack {

// Checks the dist's debug files against the record. Returns what is wrong, or "".
std::string find_debug_damage(const ArtifactRecord& record);

// These make an Upload::send_debug_file, which sends from the record's dist or from another channel. From a
// channel, only bytes that a trusted key has signed for are sent. Its arguments must outlive the result.
Upload::SendDebugFile debug_files_from_dist(const ArtifactRecord& record);
Upload::SendDebugFile debug_files_from_channel(const Store& source, const std::vector<PublicKey>& trusted);

// Sends the uploads' debug files that the channel lacks. A publisher calls this a second time, in case
// `prune` has meanwhile deleted a file that was there already. `settled` collects the ids that the second
// call can skip, which are all the others.
void store_debug_files(const std::vector<const Upload*>& uploads, const Store& store,
                       std::set<std::string>& settled, Reporter& reporter);

// Deletes the debug files that the `going` packages name, unless a `staying` package or any other in the
// catalog names them too.
void prune_debug_files(const std::vector<Listing>& going, std::vector<Listing> staying, const Store& store,
                       Reporter& reporter);

}  // namespace rockpack
