// A device package is checked as its host, with the files of both.
#pragma once

#include "core/model/plan.h"

namespace rockpack {

class JoinedPlans {
 public:
  JoinedPlans(const Plans& plans, ArtifactId id);

  // The plan that is checked in the place of `id`, and those that are installed with it.
  ArtifactId subject() const { return subject_; }
  const std::vector<ArtifactId>& siblings() const { return siblings_; }
  const Plan& operator[](ArtifactId id) const;
  // The device code and data in the subject's device packages for other GPUs.
  const std::vector<PackageFile>& other_gpus_files() const { return other_gpus_files_; }

 private:
  Plan& copy_of(ArtifactId id);

  const Plans& plans_;
  ArtifactId subject_;
  std::vector<ArtifactId> siblings_;
  std::map<ArtifactId, Plan> copies_;
  std::vector<PackageFile> other_gpus_files_;
};

}  // namespace rockpack
