// The config's own tests, run in the installed environment.
#pragma once

#include "core/verify/probe_run.h"

namespace rockpack {

// `run` says which package and device this is, for the test's metrics.
Check run_user_test(const TestConfig& test, Workspace& workspace, const Variables& variables,
                    const Evidence& run, const std::vector<Evidence>& baselines);

Check skipped_test(const TestConfig& test, const std::string& reason);

}  // namespace rockpack
