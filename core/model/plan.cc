#include "core/model/plan.h"

namespace rockpack {

std::optional<ArtifactId> host_of(const Plans& plans, ArtifactId id) {
  const Payload& payload = plans[id].payload();
  for (const ArtifactId sibling : plans[id].siblings)
    if (has_host(payload.split_role) && plans[sibling].package == payload.as_device.host) return sibling;
  return std::nullopt;
}

std::vector<ArtifactId> device_packages_of(const Plans& plans, ArtifactId host) {
  std::vector<ArtifactId> devices = plans.ids();
  std::erase_if(devices, [&](ArtifactId id) { return host_of(plans, id) != host; });
  return devices;
}

}  // namespace rockpack
