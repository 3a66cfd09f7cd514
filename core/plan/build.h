// A build, step by step. Each step prints its warnings and progress.
#pragma once

#include "base/file.h"
#include "core/dist/dist.h"
#include "core/plan/plan.h"

namespace rockpack {

std::vector<Payload> stage(const Config& config);

// If it is, this also prints an error that lists the largest files.
bool is_over_max_size(const PlannedArtifact& artifact, const ArchiveInfo& archive);

class Build {
 public:
  // Plans every artifact and prints what the static checks found.
  Build(const std::vector<Payload>& staged, const Config& config, const Formats& formats);

  const std::deque<PlannedArtifact>& artifacts() const { return artifacts_; }
  // Why an artifact is not to be written, if there is a reason: a static check, or a sibling's.
  std::optional<std::string> failure_of(const PlannedArtifact& artifact) const;

  // The archive alone.
  ArchiveInfo write_archive(const PlannedArtifact& artifact, const fs::path& folder,
                            WriteSettings settings) const;
  // Every archive that has no failure, a record for each artifact, and the dist's indexes.
  std::vector<ArtifactRecord> write_dist(const fs::path& dist, const WriteSettings& settings) const;

 private:
  const Config& config_;
  const Formats& formats_;
  std::optional<TemporaryFolder> patchelf_scratch_;
  std::deque<PlannedArtifact> artifacts_;
};

}  // namespace rockpack
