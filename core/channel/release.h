// A dist on its way out: its bytes and evidence are read, and the gate judges them.
#pragma once

#include "core/channel/channel.h"
#include "core/dist/dist.h"
#include "core/gate/gate.h"
#include "core/store/store.h"

namespace rockpack {

// Checks that a record's file is the one that it describes, and picks out its evidence.
struct LocalPackage {
  Candidate candidate;
  std::optional<HashedFile> file;
};

LocalPackage read_local_package(const ArtifactRecord& record, const std::vector<Evidence>& evidence);

// A statement for each candidate, with the gate's verdicts, in their order. The failures that the destination
// has on record count too, unless it has no store.
std::vector<Statement> draft_statements(Candidates candidates, const Destination& destination,
                                        const Config& config, Reporter& reporter);

// One upload for each record, released or not, and for each device package that the dist has lost.
std::vector<Upload> judge_dist(const Dist& dist, const Destination& destination, const Config& config,
                               Reporter& reporter);

// Compares what is about to go out with the previous release, as far as the channel's policy asks.
// It reads the catalog alone. A file that the channel lists already has none.
void find_regressions(Candidates& candidates, const Store& store, const ChannelConfig& policy,
                      const Rules& rules);

}  // namespace rockpack
