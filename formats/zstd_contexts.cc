#include "formats/zstd_contexts.h"

#include <zstd.h>

#include <mutex>
#include <vector>

namespace rockpack {
namespace {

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

}  // namespace

Borrowed<ZSTD_CCtx> borrow_zstd_compressor() { return Compressors::borrow(); }

Borrowed<ZSTD_DCtx> borrow_zstd_decompressor() { return Decompressors::borrow(); }

void free_idle_zstd_contexts() {
  Compressors::clear();
  Decompressors::clear();
}

}  // namespace rockpack
