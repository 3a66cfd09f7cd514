// One zstd frame, compressed on many threads. It is a single frame because rattler stops after the first,
// and its window is at most 128 MiB because decoders refuse more unless they are told otherwise.
#pragma once

#include "formats/packed.h"
#include "formats/write_settings.h"

struct ZSTD_CCtx_s;

namespace rockpack {

class ZstdStream {
 public:
  // `expected_size` need only be rough: it keeps the window, which readers must allocate, no larger than of
  // use.
  ZstdStream(Compression compression, uint64_t expected_size, ByteSink sink);

  void write(std::string_view bytes);
  void finish();

 private:
  void pump(std::string_view bytes, bool is_end);

  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
  ByteSink sink_;
  std::string buffer_;
};

}  // namespace rockpack
