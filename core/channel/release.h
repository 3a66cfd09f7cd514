// A dist on its way out: its bytes and evidence are read, and the gate judges them.
#pragma once

#include "core/channel/channel.h"
#include "core/dist/dist.h"

namespace rockpack {

// Checks that a record's file is the one that it describes, and picks out its evidence.
struct LocalPackage {
  Candidate candidate;
  std::optional<HashedFile> file;
};

LocalPackage read_local_package(const ArtifactRecord& record, const std::vector<Evidence>& evidence);

// A statement for each candidate, with the gate's verdicts, in their order.
std::vector<Statement> draft_statements(const Candidates& candidates, const GatePolicy& policy,
                                        const Config& config, Reporter& reporter);

// One upload for each record, released or not.
std::vector<Upload> judge_dist(const Manifest& manifest, const GatePolicy& policy, const Config& config,
                               Reporter& reporter);

}  // namespace rockpack
