// The verdict on one package for one GPU spec, from its own evidence.
#pragma once

#include "core/gate/gate.h"

namespace rockpack {

struct VerdictRequest {
  const Candidate& candidate;
  const GpuSpec& gpu;
  Level require;
  const ArtifactRuns& required;
  const GatePolicy& policy;
  const Rules& rules;
};

// A check that did not pass, for a verdict's reason.
std::string reason_from(const Check& check);

// Adds the verdict to `judgement`, with the waivers and supersessions that it uses.
void add_gpu_verdict(const VerdictRequest& request, Judgement& judgement);

}  // namespace rockpack
