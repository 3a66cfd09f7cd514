// Writes one zstd frame, compressing on many threads. It is a single frame because rattler, the conda
// library, stops reading after the first. Its window is at most 128 MiB because decoders refuse more by
// default.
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
// Compresses into one frame that states its uncompressed size. It uses only this thread.
Content zstd_frame_of(const Content& plain, Compression compression, Spool& spool);
int zstd_level_for(Compression compression);

// Feeds `bytes` to the compressor and, with `is_end`, ends the frame. The output goes to `sink`, and `buffer`
// is scratch space for it.
void feed_zstd(ZSTD_CCtx_s& context, std::string_view bytes, bool is_end, std::span<char> buffer,
               const ByteSink& sink);

// A zstd context from a pool, to which it returns when it is destroyed. Contexts are reused from one bundle
// to the next because each has a window of up to 128 MiB, and the kernel takes longer to hand out those pages
// than zstd takes to fill them.
template <class Context>
using Borrowed = std::unique_ptr<Context, void (*)(Context*)>;

// The context has been reset, and has the default parameters.
Borrowed<ZSTD_CCtx_s> borrow_zstd_compressor();
Borrowed<ZSTD_DCtx_s> borrow_zstd_decompressor();

// Frees the pool. Call it after the last bundle, so that later passes can use the memory.
void free_idle_zstd_contexts();

}  // namespace rockpack
