// Which devices a package's own runtime sees. It is asked in a process that holds nothing else, because
// HIP 5 aborts when any library in the process lacks code for any visible device.
#pragma once

#include "core/rocm/gpus.h"
#include "core/verify/probe_run.h"

namespace rockpack {

struct GpuSurvey {
  ProbeStep runtime;  // The step that loads HIP or the CUDA driver.
  // The probe's run. There is none if the machine has neither a driver nor a launcher, or if no runtime was
  // found.
  std::optional<ProbeRun> run;
  std::string error;  // Why it lists no device.
  double seconds = 0;
  bool is_from_system = false;  // The package brings and needs no runtime, so this machine's is used.
};

// Whether a launcher or a driver could give a probe such a GPU.
bool may_have_gpu(const Config& config, bool nvidia);

// Finds the runtime without starting it. The result has only `runtime` and `is_from_system`, or else `error`.
GpuSurvey find_runtime(const Workspace& workspace, bool nvidia);
GpuSurvey survey_gpus(Workspace& workspace, bool nvidia);

// The first file or folder of the package and its siblings that has no code for this target; empty if none.
std::string first_uncovered(const Workspace& workspace, const std::string& device_target);

// Whether everything has code for this target. Unlike above, an excused hole counts as a hole.
bool has_all_code(const Workspace& workspace, const std::string& device_target);

// Variables that hide all devices but these, within those that the user has left visible. Empty if there
// is nothing to hide.
Variables showing_only(const std::vector<size_t>& devices, const GpuSurvey& survey);

}  // namespace rockpack
