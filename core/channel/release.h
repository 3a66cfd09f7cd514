// Prepares a dist for `publish` and `status`: hashes its archives, gathers its evidence, and has the gate
// judge them.
#pragma once

#include "core/channel/channel.h"
#include "core/dist/dist.h"
#include "core/gate/gate.h"
#include "core/store/store.h"

namespace rockpack {

// A package on this machine, ready for the gate. read_local_package() checks that the record's file is the
// one that it describes, and picks out the runs that are about it.
struct LocalPackage {
  Candidate candidate;
  std::optional<HashedFile> file;
};

LocalPackage read_local_package(const ArtifactRecord& record, const std::vector<Evidence>& evidence);

// Judges the candidates, and returns an unsigned statement for each, in the same order. The failures that the
// destination has on record count too. `status` contacts no channel, and passes a destination with no store.
std::vector<Statement> draft_statements(Candidates candidates, const Destination& destination,
                                        const Config& config, Reporter& reporter);

// One upload for each record, released or not, and for each device package that the dist has lost.
std::vector<Upload> judge_dist(const Dist& dist, const Destination& destination, const Config& config,
                               Reporter& reporter);

// Fills in each candidate's regressions against the previous release, as far as the channel's policy asks. It
// reads only the catalog. A file that the channel lists already has no regressions.
void find_regressions(Candidates& candidates, const Store& store, const ChannelConfig& policy,
                      const Rules& rules);

}  // namespace rockpack
