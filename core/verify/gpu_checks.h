// The gpu level: the device, a kernel of our own, the package's code objects and the library calls.
#pragma once

#include "core/verify/device_work.h"
#include "core/verify/gpu_survey.h"

namespace rockpack {

// One run for each member of `spec` that the runtime sees, or a single one that says why there is none.
void run_gpu_checks(Workspace& workspace, const GpuSpec& spec, const GpuSurvey& survey,
                    const LoadReport& loaded, const RunListener& listener);

}  // namespace rockpack
