#pragma once

#include "core/dist/dist.h"
#include "core/rocm/gpus.h"

namespace rockpack {

// The GPUs to try an artifact on: its own entries or, if some are asked for, those of them that it is built
// for. None if it is only built for others, and an empty list if neither names any.
std::optional<std::vector<GpuSpec>> choose_gpus(const ArtifactRecord& record,
                                                const std::vector<GpuSpec>& asked, const Rules& rules);

}  // namespace rockpack
