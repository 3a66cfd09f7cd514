// The config's own tests, run in the installed environment.
#pragma once

#include "core/verify/device_job.h"

namespace rockpack {

// `run` says which package and device this is, for the test's metrics. A test at the load level takes only
// the device's variables.
Check run_user_test(const TestConfig& test, Workspace& workspace, const Device& device, const Evidence& run,
                    const std::vector<Evidence>& baselines);

Check skipped_test(const TestConfig& test, const Device& device, const std::string& reason);

}  // namespace rockpack
