#include "core/check/joined_plans.h"

#include <algorithm>

#include "core/rocm/splitting.h"

namespace rockpack {

JoinedPlans::JoinedPlans(const Plans& plans, ArtifactId id)
    : plans_(plans), subject_(id), siblings_(all_siblings(plans, id)) {
  if (plans[id].payload().split_role != SplitRole::device) return;
  subject_ = host_of(plans, id).value();
  *std::ranges::find(siblings_, subject_) = id;
  for (const ArtifactId sibling : siblings_)
    if (const std::optional<ArtifactId> host = host_of(plans, sibling))
      join_device_package(copy_of(*host), copy_of(sibling));

  Plan& host = copy_of(subject_);
  for (const ArtifactId other : device_packages_of(plans, subject_)) {
    if (std::ranges::count(siblings_, other) > 0) continue;
    join_device_code(host, plans[other]);
    for (const PackageFile& file : plans[other].files)
      if (file.device_code && file.device_code->split_build.empty())
        other_gpus_files_.emplace_back(file).install_path = plans[other].path_beside(host, file);
  }
}

const Plan& JoinedPlans::operator[](ArtifactId id) const {
  const auto copy = copies_.find(id);
  return copy == copies_.end() ? plans_[id] : copy->second;
}

Plan& JoinedPlans::copy_of(ArtifactId id) { return copies_.try_emplace(id, plans_[id]).first->second; }

}  // namespace rockpack
