// The settings that all archive writers share.
#pragma once

#include <cstdint>
#include <functional>

#include "base/content.h"

namespace rockpack {

enum class Compression { fast, standard, best };

// Takes a stream's bytes in order, one call at a time, though not always on the same thread.
using ByteSink = std::function<void(std::string_view)>;

// What --strip (`drops_symbols`) and --split-debug (`keeps_debug_files`) ask for. Either one takes the debug
// information out of the package.
struct Stripping {
  bool drops_symbols = false;
  bool keeps_debug_files = false;

  bool takes_debug_out() const { return drops_symbols || keeps_debug_files; }
};

struct WriteSettings {
  Compression compression = Compression::standard;
  Stripping stripping;
  // The time of every member, in seconds since 1970. It is SOURCE_DATE_EPOCH or a fixed date and never the
  // clock, so that builds are reproducible. The default is the start of 1980, the earliest that a zip can
  // hold.
  int64_t timestamp = 315532800;
  fs::path cache_folder;    // Empty for no cache.
  bool fills_cache = true;  // Otherwise it is only read.
  uint64_t cache_limit = 10'000'000'000;
  // Called from any thread, with the number of uncompressed bytes packed since the last call.
  std::function<void(uint64_t)> on_progress;
};

}  // namespace rockpack
