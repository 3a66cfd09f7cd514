// The runs that each package needs before it may go out. `matrix` schedules these, `verify` makes them, and
// the gate asks for them.
#pragma once

#include "core/config/config.h"
#include "core/model/record.h"

namespace rockpack {

// What one artifact needs besides the static and load levels.
struct ArtifactRuns {
  std::vector<TestConfig> tests;        // The config's tests, and those that its record lists from its build.
  std::vector<std::string> used_drops;  // The items of `dropped` that removed one of its tests.
  // The specs on which it needs a GPU run, which may be `any`. Empty if it needs none.
  std::vector<GpuSpec> gpus;
  std::vector<GpuSpec> dispatch;  // The specs for the dispatch level, which tries each of their targets.
  // The packages whose GPU verdicts it takes in place of runs of its own. Only runtime and devel packages
  // have any.
  std::vector<ArtifactId> inherits_from;

  bool has_test_at(Level level) const;
};

using RequiredRuns = IdTable<ArtifactId, ArtifactRuns>;

// `dropped` has the names or globs of the tests that are waived, and so are not required.
RequiredRuns required_runs(const Manifest& manifest, const Config& config,
                           const std::vector<std::string>& dropped = {});

// Whether a package's own code needs a run on some GPU, whatever its tests are.
bool needs_gpu_runs(const ArtifactRecord& record);

// The terms in the record or, for an archive that came with none, those of the config.
inline const Terms& terms_of(const ArtifactRecord& record, const Config& config) {
  return record.terms ? *record.terms : config;
}

}  // namespace rockpack
