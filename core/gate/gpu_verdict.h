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

// Describes a check that did not pass, for use as a verdict's reason.
std::string reason_from(const Check& check);

// Adds the verdict to `judgement`, with the waivers and supersessions that it uses.
void add_gpu_verdict(const VerdictRequest& request, Judgement& judgement);

// A run counts only for the siblings that were installed with it, and for its tests as they were defined at
// the time. The functions below, in what_was_tested.cc, find out whether those have changed.

// The file name of a sibling that has been built again since the run, or "". An inherited run always gives
// "", because its siblings were checked when it was inherited.
std::string changed_sibling(const Evidence& run, const Manifest& manifest, ArtifactId id);

// If a sibling has changed, turns each of the run's checks into "not run" with the reason, so that neither
// its passes nor its failures count. If instead the run relied on a waiver that the record no longer has, its
// passes are voided in the same way but its failures stay.
void void_if_outdated(Evidence& run, const Manifest& manifest, ArtifactId id);

// Why the run has no check of this test as it is defined now, or "" if it has one. At the dispatch level,
// `target` says which stand-in GPU the check must be for.
std::string why_test_is_lacking(const Evidence& run, const TestConfig& test, const std::string& target = "");

}  // namespace rockpack
