// Takes one artifact up through the levels. Each is tried only if no check below it failed.
#pragma once

#include "core/verify/workspace.h"

namespace rockpack {

struct VerifyJob {
  // Says which archive is tried, and up to which level. It has the static checks already if a build made them
  // on the plan.
  Evidence evidence;
  std::vector<GpuSpec> gpus;
  std::vector<GpuSpec> dispatch;
  std::vector<TestConfig> tests;
};

// Returns one run for each GPU that was tried or found missing, or a single run if no GPU was involved. Each
// is stored in the evidence folder as it goes.
std::vector<Evidence> run_levels(const VerifyJob& job, Workspace& workspace, const Manifest& manifest);

// The evidence for a run that has made no checks yet.
Evidence new_evidence(const Manifest& manifest, ArtifactId id, Level level);

}  // namespace rockpack
