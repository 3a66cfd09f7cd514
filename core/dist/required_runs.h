// The runs that each package needs before it may go out. `matrix` schedules these, `verify` makes them, and
// the gate asks for them.
#pragma once

#include "core/config/config.h"
#include "core/model/record.h"

namespace rockpack {

// What one artifact needs besides the static and load levels.
struct ArtifactRuns {
  std::vector<TestConfig> tests;        // The config's, and those that its record promises.
  std::vector<std::string> used_drops;  // Those of `dropped` that took a test away.
  std::vector<std::string> gpus;  // The specs on which it needs a run, which may be `any`. Empty for none.
  std::vector<std::string> dispatch;  // Likewise for the dispatch level, which tries each of their targets.
  // If there are any, their GPU verdicts stand for its own.
  std::vector<ArtifactId> inherits_from;
};

using RequiredRuns = IdTable<ArtifactId, ArtifactRuns>;

// `dropped` has names of tests, or globs of them, that are not asked for.
RequiredRuns required_runs(const Manifest& manifest, const Config& config,
                           const std::vector<std::string>& dropped = {});

// The specs that a package's own code needs a run on, whatever its tests are.
std::vector<std::string> gpus_used_by(const ArtifactRecord& record);

// One of ArtifactRuns::gpus. The targets of `any` are those that the package has code for.
GpuSpec required_spec(const std::string& gpu, const ArtifactRecord& record, const Rules& rules);

}  // namespace rockpack
