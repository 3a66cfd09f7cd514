#include "core/model/plan.h"

namespace rockpack {

std::optional<ArtifactId> host_of(const Plans& plans, ArtifactId id) {
  const std::optional<DeviceRole>& role = plans[id].payload().as_device;
  for (const ArtifactId sibling : plans[id].siblings)
    if (role && plans[sibling].package == role->host) return sibling;
  return std::nullopt;
}

std::vector<ArtifactId> device_packages_of(const Plans& plans, ArtifactId host) {
  std::vector<ArtifactId> devices = plans.ids();
  std::erase_if(devices, [&](ArtifactId id) { return host_of(plans, id) != host; });
  return devices;
}

}  // namespace rockpack
