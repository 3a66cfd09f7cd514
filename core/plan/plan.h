// Decides everything about every artifact of a build, and writes nothing.
#pragma once

#include <deque>

#include "core/host/format.h"
#include "core/model/evidence.h"
#include "core/plan/relocate.h"

namespace rockpack {

struct PlannedArtifact {
  const Format* format = nullptr;
  std::shared_ptr<const Payload> payload;
  Plan plan;
  std::string gpu_folder;                        // Empty without --each-gpu.
  std::vector<const PlannedArtifact*> siblings;  // Those that it needs itself.
  std::vector<Check> static_checks;

  // Relative to the dist.
  fs::path path() const { return fs::path(gpu_folder) / plan.file; }
};

// One artifact for each payload, format and set of GPUs, with its static checks made.
// They refer to each other, hence the deque.
std::deque<PlannedArtifact> plan_artifacts(const std::vector<Payload>& staged, const Config& config,
                                           const Formats& formats, const ElfEditor& edit,
                                           Diagnostics& diagnostics);

}  // namespace rockpack
