// The config's own tests, run in the installed environment.
#pragma once

#include "core/verify/probe_run.h"

namespace rockpack {

// `run` says which package and device this is, for the test's metrics.
Check run_user_test(const TestConfig& test, Workspace& workspace, const Environment& variables,
                    const Evidence& run, const std::vector<Evidence>& baselines);

Check skipped_test(const TestConfig& test, const std::string& reason);

// The other packages of the dist that a test for no package in particular may count on, without
// those that the workspace has.
std::vector<const ArtifactRecord*> companions_of(const ArtifactRecord& record,
                                                 const std::vector<ArtifactRecord>& dist,
                                                 const Workspace& workspace);

}  // namespace rockpack
