// The layout of the cache, which keeps compressed zip members, checked bundles and small results from one run
// to the next. formats/cache_folder.h reads and writes the entries. They all lie in one folder, which is
// named for the version of this layout:
//
//   SIZE-KEY.member     A zip member of SIZE bytes, deflated. KEY is a hash of the member's SHA-256 and the
//                       compression settings. The file holds the chunks that shrank, then each chunk's size
//                       and CRC, the member's CRC, and a seal.
//   SIZE-KEY.bundle     What was found in a compressed bundle of SIZE bytes: either the first bytes of each
//                       entry, or a thinned bundle with its size and CRC. KEY is made as for a member.
//   FINGERPRINT.source  The SHA-256 of the content that has this fingerprint, and a seal.
//   KEY.note            A small result, such as that of a library call, and a seal. KEY is a hash of all that
//                       the result depends on, including the rockpack program itself.
//
// A seal is a SHA-256 of the file's name and of the facts just before the seal. Seals and CRCs find
// accidents, not forgery: whoever can write to the cache can change the packages that are built with it.
//
// Each file is written under a temporary name and then renamed, so builds can share the folder or be killed
// at any time. A file's mtime says when it was last used.
#pragma once

#include "base/content.h"

namespace rockpack {

constexpr std::string_view cache_version_folder = "members-v1";
constexpr std::string_view cached_member_extension = ".member";
constexpr std::string_view cached_bundle_extension = ".bundle";
constexpr std::string_view cached_source_extension = ".source";
constexpr std::string_view cached_note_extension = ".note";

// Whether the file is a member or a bundle. The small `.source` and `.note` files do not count as entries.
bool is_cache_entry(const fs::path& path);

// All of the cache's files, including unfinished ones. Empty if the folder is missing or cannot be read.
std::vector<fs::path> list_cache_files(const fs::path& cache_folder);

// `rockpack` under $XDG_CACHE_HOME or ~/.cache. Empty, for no cache, if neither variable is set.
fs::path default_cache_folder();

struct CacheUsage {
  uint64_t entries = 0;
  uint64_t bytes = 0;
};

CacheUsage cache_usage(const fs::path& folder);
// Removes the least recently used files until at most `limit` bytes are left, and returns how much it
// removed. A limit of 0 empties the cache. Files that are not the cache's own are never touched.
CacheUsage trim_cache(const fs::path& folder, uint64_t limit);

}  // namespace rockpack
