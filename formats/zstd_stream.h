// One zstd frame, compressed on many threads. It is a single frame because rattler stops after the first,
// and its window is at most 128 MiB because decoders refuse more by default.
#pragma once

#include "formats/write_settings.h"

struct ZSTD_CCtx_s;

namespace rockpack {

class ZstdStream {
 public:
  // `expected_size` need only be rough: it limits the window, which readers must allocate.
  ZstdStream(Compression compression, uint64_t expected_size, ByteSink sink);

  void write(std::string_view bytes);
  void finish();

 private:
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
  ByteSink sink_;
  std::string buffer_;
};

// Compresses more of a frame or ends it, and passes what comes out through `buffer` to `sink`.
void feed_zstd(ZSTD_CCtx_s& context, std::string_view bytes, bool is_end, std::span<char> buffer,
               const ByteSink& sink);

}  // namespace rockpack
