// Protects a dist that a build writes into again: its old packages must not be published by mistake if the
// build fails, and must not be replaced by packages for fewer GPUs.
#pragma once

#include "core/config/config.h"
#include "core/dist/dist.h"

namespace rockpack {

// Holds back the archives that a build is about to replace. begin() records a failed build for each of them
// in advance, so they stay held however the build ends, even if it is killed.
class Rebuild {
 public:
  explicit Rebuild(const Dist& dist) : dist_(dist) {}

  void begin(const Config& config);

  // Removes the records that begin() made. Packages that failed in `written` stay held.
  void finish(const std::vector<ArtifactRecord>& written) const;

 private:
  const Dist& dist_;
  std::vector<ArtifactRecord> failures_;
};

// Throws a usage error if `record` would replace a package in `earlier` that serves a GPU which it does not.
void refuse_to_lose_gpus(const ArtifactRecord& record, const std::vector<ArtifactRecord>& earlier);

}  // namespace rockpack
