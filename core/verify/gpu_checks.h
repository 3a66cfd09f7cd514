// The gpu level: the device, a kernel of our own, and the package's code objects.
#pragma once

#include "core/verify/gpu_survey.h"

namespace rockpack {

struct GpuRun {
  DeviceEvidence device;
  std::vector<Check> checks;
  Variables variables;  // Under which a test sees this run's devices and no others.
};

// One run for each member of `spec` that the runtime sees, or a single one that says why there is none.
// `library_steps` load the package.
std::vector<GpuRun> run_gpu_checks(Workspace& workspace, const GpuSpec& spec, const GpuSurvey& survey,
                                   const std::vector<ProbeStep>& library_steps);

}  // namespace rockpack
