// Takes one artifact up through the levels. Each is tried only if no check below it failed.
#pragma once

#include "core/verify/workspace.h"

namespace rockpack {

struct VerifyJob {
  Evidence evidence;  // It says what is tried and how far, and has the static checks if they were made on the
                      // plan.
  std::vector<GpuSpec> gpus;
  std::vector<GpuSpec> dispatch;
  std::vector<TestConfig> tests;
};

// One run for each GPU that was tried or missed, or a single one with none. Each is stored as it goes.
std::vector<Evidence> run_levels(const VerifyJob& job, Workspace& workspace, const Manifest& manifest);

// With no checks yet.
Evidence new_evidence(const Manifest& manifest, ArtifactId id, Level level);

}  // namespace rockpack
