// The verdict on one package for one GPU spec, from its own evidence.
#pragma once

#include "core/gate/gate.h"

namespace rockpack {

struct VerdictRequest {
  const Candidate& candidate;
  std::string gpu;  // A spec, `any`, or `none` for a package that needs no GPU run.
  Level require;
  const ArtifactRuns& required;
  const GatePolicy& policy;
  const Rules& rules;
};

// Adds the verdict to `judgement`, with the waivers and supersessions that it uses.
void add_gpu_verdict(const VerdictRequest& request, Judgement& judgement);

}  // namespace rockpack
