#pragma once

#include "core/rocm/gpus.h"
#include "core/stage/payload.h"
#include "formats/error.h"

namespace rockpack {

struct GpuSelection {
  Payload payload;
  std::vector<bool> dropped;  // By entry. Entries keep their places, because links count on them.
};

// Sets each entry's `thinning`, `content` and `device_code` to what `gpus` need, and marks the files that
// are only for other GPUs. Warns of a file that has to stay whole.
GpuSelection select_gpus(const Payload& staged, const std::vector<GpuEntry>& gpus, const Rules& rules,
                         Diagnostics& diagnostics);

}  // namespace rockpack
