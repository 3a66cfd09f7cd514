// Takes one artifact up through the levels. Each is tried only if no check below it failed.
#pragma once

#include "core/verify/workspace.h"

namespace rockpack {

struct VerifyJob {
  ArtifactRecord record;
  Level level = Level::gpu;
  std::vector<GpuSpec> gpus;
  std::vector<GpuSpec> dispatch;
  std::vector<TestConfig> tests;
  std::optional<std::vector<Check>> static_checks;  // If they were made on the plan.
};

// One run for each GPU that was tried or missed, or a single one with none.
std::vector<Evidence> run_levels(const VerifyJob& job, Workspace& workspace);

// With no checks yet.
Evidence new_evidence(const ArtifactRecord& record, Digests siblings, Level level);

}  // namespace rockpack
