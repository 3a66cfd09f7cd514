// The dispatch and gpu levels, and the tests from the user's config.
#pragma once

#include "core/model/evidence.h"
#include "core/rocm/gpus.h"
#include "core/verify/device_job.h"
#include "core/verify/device_work.h"
#include "core/verify/gpu_survey.h"

namespace rockpack {

// The dispatch level: runs the package's own HIP and libraries over the stand-in GPU, with the system's ROCm
// hidden. There is one run for each target of the specs. For `any`, it picks one target that the package has
// code for.
void run_dispatch_checks(Workspace& workspace, const std::vector<GpuSpec>& specs, const LoadReport& loaded,
                         const RunListener& listener);

// The gpu level: the device, a kernel of our own, the package's code objects and the library calls.
// One run for each member of `spec` that the runtime sees, or a single one that says why there is none.
void run_gpu_checks(Workspace& workspace, const GpuSpec& spec, const GpuSurvey& survey,
                    const LoadReport& loaded, const RunListener& listener);

// `run` says which package and device this is, so that the test's metrics find their baseline. A test at the
// load level has no GPU, and uses `device` only for its variables.
Check run_user_test(const TestConfig& test, Workspace& workspace, const Device& device, const Evidence& run,
                    const std::vector<Evidence>& baselines);

bool runs_python(const TestConfig& test);
// The process to start for a test: the launcher, then the probe that enters the test's enclosure, then its
// command.
Program program_for_test(const TestConfig& test, Workspace& workspace, const Device& device);

Check skipped_test(const TestConfig& test, const Device& device, const std::string& reason);

// Takes the metrics from lines such as "NAME: 1.5" or "NAME=1.5" in `output`, and fails `check` for each
// that is absent or too much worse than its best on that kind of GPU. `run` says which package and device
// this is.
void judge_metrics(const std::vector<Metric>& metrics, const std::string& output, const Evidence& run,
                   const std::vector<Evidence>& baselines, Check& check);

}  // namespace rockpack
