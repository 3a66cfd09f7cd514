// Checks an offload bundle and makes its thinned forms, which each keep only some of its entries.
// Decompressing is the costly part, so one pass through a compressed bundle does both jobs. The cache keeps
// the results, and the next build need not decompress more than the bundle's table.
#pragma once

#include "formats/cache_folder.h"
#include "formats/offload_bundle.h"
#include "formats/spool.h"

namespace rockpack {

// For each entry of a bundle, whether it stays.
using KeptEntries = std::vector<bool>;

class BundleScanner {
 public:
  // If `rewrite` is given, it is applied to every code object that is kept, for example to strip it.
  explicit BundleScanner(const WriteSettings& settings, std::optional<CodeRewrite> rewrite = {});

  // Checks the bundle as check_stream does, and returns one thinned bundle for each of `choices`. It may be
  // called from any thread.
  std::vector<Bundle> scan(Bundle& bundle, const std::vector<KeptEntries>& choices,
                           const std::string& where = "a bundle");
  // Call this after the last bundle. It frees the compressors' memory and trims the cache.
  void finish();

 private:
  class Scan;

  std::optional<CacheFolder> cache_;
  Spool spool_;
  std::optional<CodeRewrite> rewrite_;
  // Under `--compression best`, a compressed bundle is compressed again even if it keeps all of its code.
  bool is_best_;
};

}  // namespace rockpack
