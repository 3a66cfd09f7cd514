// The cache of compressed members and bundles, as its user sees it.
#pragma once

#include "base/content.h"

namespace rockpack {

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
