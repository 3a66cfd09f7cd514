// Undoes --split-gpus for the static checks. A device package means nothing by itself, so its files are
// joined with those of its host package, and the result is checked like a build for that one GPU. The plan of
// any other kind of package is left as it is.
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
  // The device code and data that the host package has in its device packages for other GPUs.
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
