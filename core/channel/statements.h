// Reads the signed statements that lie beside a channel's files, and the files that they describe.
#pragma once

#include "core/channel/listing.h"
#include "core/sign/keys.h"
#include "core/sign/statement.h"
#include "core/store/store.h"

namespace rockpack {

// Reads a file's statement, and adds its failure report if it has one. Throws, as a failed check, unless a
// trusted key signed it and it agrees with the listing's path, digest, name, version, GPUs, Python and needs.
Statement read_signed_statement(const Store& store, const Listing& listing,
                                const std::vector<PublicKey>& trusted);
// Throws, as a failed check, unless the sibling is the very file that a signed statement needs.
void require_same_file(const Store& store, const ChannelFile& needed, const ArtifactRecord& sibling);
// Reads a statement without checking its signature. This is for showing a channel and for keeping it in
// order, never for installing.
Statement peek_statement(const Store& store, const std::string& path);

// What the indexes need to know of a file. None, with a warning, if its statement is lost or damaged.
std::optional<ArchiveInfo> peek_archive(const Store& store, const std::string& path, Reporter& reporter);
// Fills in the needs of the listings that lack them, from their statements. A listing whose statement cannot
// be read stays as it is.
std::vector<Listing> with_needs(std::vector<Listing> listings, const Store& store, Reporter& reporter);

// Reads a package, and saves it unless `save_as` is empty. Throws, as a failed check, unless it is the file
// that `record` describes.
Fetched fetch_package(const Store& store, const ArtifactRecord& record, const fs::path& save_as,
                      Reporter& reporter);

// The GPUs as a message names them.
std::string gpu_list(const std::vector<std::string>& gpus);

}  // namespace rockpack
