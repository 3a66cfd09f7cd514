// The gate decides which packages may be published. It reads no files: it takes records and evidence, and
// returns verdicts.
//
// A package is released only if its bytes match its record, it has passed the levels and tests that the
// channel asks for with those very bytes and siblings, and no failure of it still stands. A waiver can excuse
// a run that was not made, but never a failure. A failure needs a later pass and --supersede.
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

// A way in which a package is worse than its previous release, and which the channel does not allow.
struct Regression {
  std::string reason;
  std::vector<Excused> waivers;  // Any one of these waivers accepts it.
};

// A package to be judged, with everything that the caller has found out about it.
struct Candidate {
  ArtifactRecord record;
  // Its runs, oldest first. A run for another digest is one that the package inherits from before `promote
  // --version`, and does not count as a pass of its static or load level.
  std::vector<Evidence> evidence;
  bool has_stale_evidence = false;  // It has no evidence, but other bytes of the same file name do.
  std::string damage;               // How its file differs from the record, if it does.
  std::string unreadable;           // Why some of its evidence cannot be read, if so.
  std::string obstacle;             // Why it could not be installed from the channel, if so.
  std::vector<Regression> regressions;
};

using Candidates = IdTable<ArtifactId, Candidate>;

// The candidates' records, under the same ids.
Manifest manifest_of(const Candidates& candidates);

IdTable<ArtifactId, Judgement> judge(Candidates candidates, const GatePolicy& policy, const Config& config);

}  // namespace rockpack
