// Reads the signed statements that lie beside a channel's files, and the files that they describe.
#pragma once

#include "core/channel/listing.h"
#include "core/sign/keys.h"
#include "core/sign/statement.h"
#include "core/store/store.h"

namespace rockpack {

// With its failure report. Throws, as a failed check, unless a trusted key signed all that the listing says.
Statement read_signed_statement(const Store& store, const Listing& listing,
                                const std::vector<PublicKey>& trusted);
// The same for a file that `dependent` needs, whose path and digest its own statement gives. It also throws
// if the file is yanked.
Statement read_needed_statement(const Store& store, const ChannelFile& file, const ArtifactRecord& dependent,
                                const std::vector<PublicKey>& trusted);
// Whoever signed it: this is for showing a channel and for keeping it in order, never for installing.
Statement peek_statement(const Store& store, const std::string& path);

// Throws, as a failed check, unless the file is the one that `record` describes.
Fetched fetch_package(const Store& store, const ArtifactRecord& record, const fs::path& save_as,
                      Reporter& reporter);

// For messages.
std::string gpu_list(const std::vector<std::string>& gpus);

}  // namespace rockpack
