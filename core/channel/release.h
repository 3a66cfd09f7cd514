// A dist on its way out: its bytes and evidence are read, and the gate judges them.
#pragma once

#include "core/channel/channel.h"

namespace rockpack {

// Checks that a record's file is the one that it describes, and picks out its evidence.
struct LocalPackage {
  Candidate candidate;
  std::optional<HashedFile> file;
};
LocalPackage read_local_package(const ArtifactRecord& record, const std::vector<Evidence>& evidence);

// A judged statement for each candidate, in their order.
std::vector<Statement> draft_statements(const std::vector<Candidate>& candidates, const GatePolicy& policy,
                                        const Config& config);

// One shipment for each record, released or not.
std::vector<Upload> judge_dist(const fs::path& dist, const GatePolicy& policy, const Config& config);

// Oldest first, and each once.
void sort_evidence(std::vector<Evidence>& evidence);

}  // namespace rockpack
