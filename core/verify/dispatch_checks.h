// The dispatch level: the package's own HIP and libraries over the stand-in GPU, with the host's ROCm out of
// reach.
#pragma once

#include "core/rocm/gpus.h"
#include "core/verify/device_work.h"

namespace rockpack {

// One run for each target of the specs. For `any`, one for a target that the package has code for.
void run_dispatch_checks(Workspace& workspace, const std::vector<GpuSpec>& specs, const LoadReport& loaded,
                         const RunListener& listener);

}  // namespace rockpack
