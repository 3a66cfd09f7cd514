// Checks a bundle and makes all its thinner forms, in one run through a compressed one. The cache keeps what
// that run found, so that the next build needs none.
#pragma once

#include "formats/cache_folder.h"
#include "formats/offload_bundle.h"
#include "formats/spool.h"

namespace rockpack {

// For each entry of a bundle, whether it stays.
using KeptEntries = std::vector<bool>;

class BundleScanner {
 public:
  // The code objects of each form are changed by `rewrite`.
  explicit BundleScanner(const WriteSettings& settings, std::optional<CodeRewrite> rewrite = {});

  // From any thread. Does what check_stream does, and returns the bundle as each of `choices` leaves it.
  std::vector<Bundle> scan(Bundle& bundle, const std::vector<KeptEntries>& choices,
                           const std::string& where = "a bundle");
  // Call it after the last bundle.
  void finish();

 private:
  class Scan;

  std::optional<CacheFolder> cache_;
  Spool spool_;
  std::optional<CodeRewrite> rewrite_;
  bool is_best_;  // Even a bundle that keeps all of its code is compressed again.
};

}  // namespace rockpack
