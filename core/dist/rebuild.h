// What a build owes to the packages that are in its dist already.
#pragma once

#include "core/config/config.h"
#include "core/dist/dist.h"

namespace rockpack {

// Holds back the archives that a build is about to replace, by recording beforehand that it has stopped. So
// they stay held however it ends, even if it is killed.
class Rebuild {
 public:
  explicit Rebuild(const Dist& dist) : dist_(dist) {}

  void begin(const Config& config);

  // Lets them out again, except for the packages that have failed among `written`.
  void finish(const std::vector<ArtifactRecord>& written) const;

 private:
  const Dist& dist_;
  std::vector<ArtifactRecord> failures_;
};

// Throws a usage error if the record would replace one among `earlier` that is for a GPU which it lacks.
void refuse_to_lose_gpus(const ArtifactRecord& record, const std::vector<ArtifactRecord>& earlier);

}  // namespace rockpack
