// S3's multipart uploads and copies, which send several parts at a time. The object appears whole or not at
// all.
#pragma once

#include "core/store/s3_client.h"
#include "core/store/store.h"

namespace rockpack {

// The checksum that S3 keeps for a multipart object is not the file's SHA-256, so each package carries its
// SHA-256 in this metadata header.
inline constexpr const char* digest_header = "x-amz-meta-sha256";

// The headers that a package's object is created with.
std::vector<std::string> package_headers(const std::string& sha256);

// These return false if the key is taken. An upload that was cut short resumes in a later run from the same
// folder, which sends only the missing parts.
bool upload_in_parts(const S3Client& client, const std::string& key, const HashedFile& file);
// `source` is "bucket/key" on the same server. Returns none if the server cannot or will not make the copy:
// R2, for one, has no conditional copy. The caller then has to download and upload the file.
std::optional<bool> copy_in_parts(const S3Client& client, const std::string& key, const std::string& source,
                                  const Fetched& original);

}  // namespace rockpack
