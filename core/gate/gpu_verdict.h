// The verdict on one package for one GPU spec, from its own evidence.
#pragma once

#include "core/gate/gate.h"
#include "core/model/evidence.h"
#include "core/model/record.h"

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

// A run holds only for the siblings that were installed with it, and for its tests as they were defined then.
// The sibling that has been built again since the run, or "". A run that is inherited was checked before.
std::string changed_sibling(const Evidence& run, const Manifest& manifest, ArtifactId id);

// If there is one, leaves the run with nothing that passed or failed, and says why. If it ran under a waiver
// that the record no longer has, only its failures stay.
void void_if_outdated(Evidence& run, const Manifest& manifest, ArtifactId id);

// Why the run has no check of this test as it is defined now, or "". `target` is for the dispatch level.
std::string why_test_is_lacking(const Evidence& run, const TestConfig& test, const std::string& target = "");

}  // namespace rockpack
