// Objects that are made in parts, several at a time. An object appears whole or not at all.
#pragma once

#include "core/store/s3_client.h"
#include "core/store/store.h"

namespace rockpack {

// A multipart checksum is not the file's SHA-256, so each package carries that as metadata.
inline constexpr const char* digest_header = "x-amz-meta-sha256";

// What a new package's object is created with.
std::vector<std::string> package_headers(const std::string& sha256);

// These return false if the key is taken. An upload that was cut short goes on where it stopped.
bool upload_in_parts(const S3Client& client, const std::string& key, const HashedFile& file);
// `source` is "bucket/key" on the same server. None if the server cannot or will not make the copy.
std::optional<bool> copy_in_parts(const S3Client& client, const std::string& key, const std::string& source,
                                  const Fetched& original);

}  // namespace rockpack
