#pragma once

#include "base/error.h"
#include "core/model/payload.h"
#include "core/rocm/gpus.h"

namespace rockpack {

struct GpuSelection {
  Payload payload;
  std::vector<bool> dropped;  // By entry. Entries keep their places, because links count on them.
};

// Sets each entry's `thinning`, `content` and `device_code` to what `gpus` need, and marks the files that
// are only for other GPUs. Warns of a file that has to stay whole. What has a hole that is not waived
// is left as it is, so that the coverage check can say what it does have.
GpuSelection select_gpus(const Payload& staged, const std::vector<GpuSpec>& gpus, const Rules& rules,
                         Diagnostics& diagnostics, const std::vector<CoverageWaiver>& waivers = {});

}  // namespace rockpack
