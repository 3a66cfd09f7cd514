// Decides which packages may go out. It reads no files: records and evidence come in, verdicts go out.
#pragma once

#include "core/dist/required_runs.h"
#include "core/model/evidence.h"
#include "core/model/verdict.h"

namespace rockpack {

struct GatePolicy {
  ChannelConfig channel;
  Reasons waivers;
  Reasons supersessions;
};

// How a package is worse than its previous release, in a way that the channel does not allow.
struct Regression {
  std::string reason;
  std::vector<Excused> waivers;  // Any of these accepts it.
};

struct Candidate {
  ArtifactRecord record;
  // Oldest first. A run for another digest is one that the package inherits, and counts for its GPU only.
  std::vector<Evidence> evidence;
  bool has_stale_evidence = false;  // There is evidence for its name and other bytes.
  std::string damage;               // How its file differs from the record, if it does.
  std::string unreadable;           // Why some of its evidence cannot be read, if so.
  std::string obstacle;             // Why it could not be installed from the channel, if so.
  std::vector<Regression> regressions;
};

using Candidates = IdTable<ArtifactId, Candidate>;

// With the same ids.
Manifest manifest_of(const Candidates& candidates);

IdTable<ArtifactId, Judgement> judge(Candidates candidates, const GatePolicy& policy, const Config& config);

}  // namespace rockpack
