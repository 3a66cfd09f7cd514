#pragma once

#include "core/plan/manifest.h"
#include "core/rocm/gpus.h"

namespace rockpack {

// The GPUs to try an artifact on: its own entries or, if some are asked for, those of them that it is built
// for. None if it is only built for others, and an empty list if neither names any.
std::optional<std::vector<GpuEntry>> choose_gpus(const ArtifactRecord& record,
                                                 const std::vector<GpuEntry>& asked, const Rules& rules);

}  // namespace rockpack
