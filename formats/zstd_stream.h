// One zstd frame, compressed on many threads. It is a single frame because rattler stops after the first,
// and its window is at most 128 MiB because decoders refuse more by default.
#pragma once

#include "formats/write_settings.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;
#include <memory>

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

class Spool;
// One frame that states its size, on this thread.
Content zstd_frame_of(const Content& plain, Compression compression, Spool& spool);
int zstd_level_for(Compression compression);

// Compresses more of a frame or ends it, and passes what comes out through `buffer` to `sink`.
void feed_zstd(ZSTD_CCtx_s& context, std::string_view bytes, bool is_end, std::span<char> buffer,
               const ByteSink& sink);

// Lends zstd's contexts from one bundle to the next. Each has a window of up to 128 MiB, and the kernel takes
// longer to hand out those pages than zstd takes to fill them.
template <class Context>
using Borrowed = std::unique_ptr<Context, void (*)(Context*)>;

// Both are as new.
Borrowed<ZSTD_CCtx_s> borrow_zstd_compressor();
Borrowed<ZSTD_DCtx_s> borrow_zstd_decompressor();

// Call it after the last bundle, so that what follows has the memory.
void free_idle_zstd_contexts();

}  // namespace rockpack
