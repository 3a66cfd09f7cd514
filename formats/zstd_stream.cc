#include "formats/zstd_stream.h"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <vector>

#include "base/error.h"
#include "base/parallel.h"
#include "formats/spool.h"

namespace rockpack {
namespace {

constexpr int least_window_log = 17;
constexpr int most_window_log = 27;
constexpr int job_size = 8 << 20;

struct Effort {
  int level;
  unsigned most_workers;  // Each has tables of its own, which grow with the level.
};

size_t checked(size_t result) {
  if (ZSTD_isError(result) != 0) throw Error(std::string("zstd failed: ") + ZSTD_getErrorName(result));
  return result;
}

template <class Context, Context* (*create)(), size_t (*destroy)(Context*), auto reset>
class Pool {
 public:
  static Borrowed<Context> borrow() {
    const std::lock_guard lock(mutex);
    if (idle.empty()) idle.emplace_back(create(), destroy);
    Context* const context = idle.back().release();
    idle.pop_back();
    if (context == nullptr) throw std::bad_alloc();
    reset(context, ZSTD_reset_session_and_parameters);
    return {context, give_back};
  }

  static void clear() {
    const std::lock_guard lock(mutex);
    idle.clear();
  }

 private:
  static void give_back(Context* context) {
    const std::lock_guard lock(mutex);
    idle.emplace_back(context, destroy);
  }

  static inline std::mutex mutex;
  static inline std::vector<std::unique_ptr<Context, size_t (*)(Context*)>> idle;
};

using Compressors = Pool<ZSTD_CCtx, ZSTD_createCCtx, ZSTD_freeCCtx, ZSTD_CCtx_reset>;
using Decompressors = Pool<ZSTD_DCtx, ZSTD_createDCtx, ZSTD_freeDCtx, ZSTD_DCtx_reset>;

Effort effort_for(Compression compression) {
  return std::array<Effort, 3>{{{1, 16}, {3, 16}, {12, 6}}}.at(static_cast<size_t>(compression));
}

}  // namespace

int zstd_level_for(Compression compression) { return effort_for(compression).level; }

Content zstd_frame_of(const Content& plain, Compression compression, Spool& spool) {
  const Borrowed<ZSTD_CCtx> context = borrow_zstd_compressor();
  checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, zstd_level_for(compression)));
  checked(ZSTD_CCtx_setPledgedSrcSize(context.get(), plain.size()));
  thread_local std::string buffer(size_t{1} << 18, '\0');
  Content frame;
  const ByteSink write = [&](std::string_view bytes) { frame.append(spool.add(bytes)); };
  plain.for_each_block([&](std::string_view bytes) { feed_zstd(*context, bytes, false, buffer, write); });
  feed_zstd(*context, {}, true, buffer, write);
  return frame;
}

ZstdStream::ZstdStream(Compression compression, uint64_t expected_size, ByteSink sink)
    : context_(ZSTD_createCCtx(), ZSTD_freeCCtx), sink_(std::move(sink)), buffer_(size_t{1} << 20, '\0') {
  if (!context_) throw std::bad_alloc();
  const auto set = [&](ZSTD_cParameter name, int value) {
    checked(ZSTD_CCtx_setParameter(context_.get(), name, value));
  };
  const Effort effort = effort_for(compression);
  set(ZSTD_c_compressionLevel, effort.level);
  set(ZSTD_c_checksumFlag, 1);
  // A library repeats its kernels for each GPU, many megabytes apart.
  set(ZSTD_c_enableLongDistanceMatching, 1);
  set(ZSTD_c_windowLog,
      std::clamp(static_cast<int>(std::bit_width(expected_size)), least_window_log, most_window_log));
  // With one worker or more, and jobs of a fixed size, the bytes do not depend on the count of workers.
  set(ZSTD_c_nbWorkers, static_cast<int>(std::min(job_count(), effort.most_workers)));
  set(ZSTD_c_jobSize, job_size);
}

void ZstdStream::write(std::string_view bytes) { feed_zstd(*context_, bytes, false, buffer_, sink_); }

void ZstdStream::finish() { feed_zstd(*context_, {}, true, buffer_, sink_); }

void feed_zstd(ZSTD_CCtx& context, std::string_view bytes, bool is_end, std::span<char> buffer,
               const ByteSink& sink) {
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  size_t left = 0;
  do {
    ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
    left = checked(ZSTD_compressStream2(&context, &output, &input, is_end ? ZSTD_e_end : ZSTD_e_continue));
    if (output.pos != 0) sink({buffer.data(), output.pos});
  } while (is_end ? left != 0 : input.pos < input.size);
}

Borrowed<ZSTD_CCtx> borrow_zstd_compressor() { return Compressors::borrow(); }

Borrowed<ZSTD_DCtx> borrow_zstd_decompressor() { return Decompressors::borrow(); }

void free_idle_zstd_contexts() {
  Compressors::clear();
  Decompressors::clear();
}

}  // namespace rockpack
