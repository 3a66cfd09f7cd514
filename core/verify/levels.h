// Takes one artifact up through the levels. Each is tried only if no check below it failed.
#pragma once

#include "core/dist/dist.h"
#include "core/model/evidence.h"
#include "core/rocm/gpus.h"

namespace rockpack {

struct VerifyJob {
  ArtifactRecord record;
  Level level = Level::gpu;
  std::vector<GpuSpec> gpus;  // Empty to let the artifact decide between `any` and none.
  std::optional<std::vector<Check>> static_checks;  // If they were made on the plan.
  fs::path evidence_folder;                         // For logs and baselines; may be empty.
};

// One run for each GPU that was tried or missed, or a single one with none.
std::vector<Evidence> run_levels(const VerifyJob& job, const std::vector<ArtifactRecord>& dist,
                                 const Config& config, const Formats& formats);

// With no checks yet.
Evidence new_evidence(const ArtifactRecord& record, Level level);

bool is_failure(Outcome outcome);

}  // namespace rockpack
