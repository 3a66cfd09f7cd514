#include "target.h"

#include <algorithm>
#include <cstdlib>

namespace nullgpu {
namespace {

std::string suffix(const std::string& name, Feature setting) {
  return setting == Feature::unsupported ? "" : ':' + name + (setting == Feature::on ? '+' : '-');
}

Feature feature_in(const std::string& id, const std::string& name) {
  for (const Feature setting : {Feature::on, Feature::off})
    if (id.find(suffix(name, setting)) != std::string::npos) return setting;
  return Feature::unsupported;
}

const Target* read_target(const std::string& id) {
  const char* text = std::getenv("NULLGPU_MACHINES");
  if (!text) return known_target(id);
  std::vector<uint32_t> machines;
  for (char* end = nullptr;; text = end) {
    const uint32_t machine = std::strtoul(text, &end, 0);
    if (machine == 0) break;
    machines.push_back(machine);
  }
  return new Target(parse_target(id, machines));
}

std::vector<const Target*> read_targets() {
  const char* text = std::getenv("NULLGPU_TARGET");
  const std::string ids = text ? text : "";
  std::vector<const Target*> targets;
  for (size_t start = 0, end = 0; start < ids.size(); start = end + 1) {
    end = std::min(ids.find(',', start), ids.size());
    if (!targets.emplace_back(read_target(ids.substr(start, end - start)))) return {};
  }
  return targets;
}

}  // namespace

Target parse_target(const std::string& id, std::vector<uint32_t> machines) {
  return {id.substr(0, id.find(':')), std::move(machines), feature_in(id, "sramecc"),
          feature_in(id, "xnack")};
}

std::string Target::id() const { return processor + suffix("sramecc", sramecc) + suffix("xnack", xnack); }

bool Target::accepts(uint32_t e_flags, int code_object_version) const {
  if (!machines.empty() && std::ranges::count(machines, e_flags & 0xff) == 0) return false;
  // Code object v3 has one on/off bit per feature; later versions have a two-bit Feature.
  auto matches = [&](Feature device, int v3_bit, int v4_shift) {
    if (code_object_version == 3) return bool(e_flags >> v3_bit & 1) == (device == Feature::on);
    const auto wanted = Feature(e_flags >> v4_shift & 3);
    return wanted == Feature::unsupported || wanted == Feature::any || wanted == device;
  };
  return matches(xnack, 8, 8) && matches(sramecc, 9, 10);
}

const std::vector<const Target*>& gpu_targets() {
  static const auto* targets = new std::vector(read_targets());
  return *targets;
}

const Target& target_of(hsa_agent_t agent) {
  return *gpu_targets()[is_gpu(agent) ? agent.handle - first_gpu.handle : 0];
}

}  // namespace nullgpu
