// Lends zstd's contexts from one bundle to the next. Each has a window of up to 128 MiB, and the kernel takes
// longer to hand out those pages than zstd takes to fill them.
#pragma once

#include <memory>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace rockpack {

template <class Context>
using Borrowed = std::unique_ptr<Context, void (*)(Context*)>;

// Both are as new.
Borrowed<ZSTD_CCtx_s> borrow_zstd_compressor();
Borrowed<ZSTD_DCtx_s> borrow_zstd_decompressor();

// Call it after the last bundle, so that what follows has the memory.
void free_idle_zstd_contexts();

}  // namespace rockpack
