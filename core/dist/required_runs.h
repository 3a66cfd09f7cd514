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
  std::vector<GpuSpec> gpus;      // The specs on which it needs a run, which may be `any`. Empty for none.
  std::vector<GpuSpec> dispatch;  // Likewise for the dispatch level, which tries each of their targets.
  // If there are any, their GPU verdicts stand for its own.
  std::vector<ArtifactId> inherits_from;

  bool has_test_at(Level level) const;
};

using RequiredRuns = IdTable<ArtifactId, ArtifactRuns>;

// `dropped` has names of tests, or globs of them, that are not asked for.
RequiredRuns required_runs(const Manifest& manifest, const Config& config,
                           const std::vector<std::string>& dropped = {});

// Whether a package's own code needs a run on some GPU, whatever its tests are.
bool needs_gpu_runs(const ArtifactRecord& record);

// The record's or, for an archive that came with none, the config's.
inline const Terms& terms_of(const ArtifactRecord& record, const Config& config) {
  return record.terms ? *record.terms : config;
}

}  // namespace rockpack
