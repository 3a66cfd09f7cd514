// The cache of compressed members, bundles and results. Its files lie in one folder, named for this layout's
// version:
//
//   SIZE-KEY.member     A member of SIZE bytes, deflated. KEY hashes its SHA-256 and the settings. After the
//                       chunks that shrank come each one's size and CRC, the member's CRC, and a seal over
//                       these and KEY.
//   SIZE-KEY.bundle     What was found in a compressed bundle of SIZE bytes: the heads of its entries, or a
//                       thinner form with its size and CRC. KEY and the seal are as for a member.
//   FINGERPRINT.source  The SHA-256 of the content that has this fingerprint, and a seal over both.
//   KEY.note            A small result, such as that of a library call. KEY hashes all that it depends on,
//                       rockpack's own program included, and a seal follows it.
//
// Each is written under a temporary name and renamed, and its mtime says when it was last used.
#pragma once

#include "base/content.h"

namespace rockpack {

constexpr std::string_view cache_version_folder = "members-v1";
constexpr std::string_view cached_member_extension = ".member";
constexpr std::string_view cached_bundle_extension = ".bundle";
constexpr std::string_view cached_source_extension = ".source";
constexpr std::string_view cached_note_extension = ".note";

bool is_cache_entry(const fs::path& path);

// Empty if the folder is missing or cannot be read.
std::vector<fs::path> list_cache_files(const fs::path& cache_folder);

// `rockpack` under $XDG_CACHE_HOME or ~/.cache. Empty, for no cache, if neither variable is set.
fs::path default_cache_folder();

struct CacheUsage {
  uint64_t entries = 0;
  uint64_t bytes = 0;
};

CacheUsage cache_usage(const fs::path& folder);
// Removes the least recently used entries until `limit` bytes are left, and returns what it removed. Files
// that are not the cache's own are never touched.
CacheUsage trim_cache(const fs::path& folder, uint64_t limit);

}  // namespace rockpack
