#include "core/environment/gpu_nodes.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/utsname.h>

#include <cstdlib>
#include <map>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "runtime/stand_in/machine.h"

namespace rockpack {
namespace {

// Empty if it cannot be read: in a container, the driver refuses the nodes that belong to others.
std::string read_if_allowed(const fs::path& file) {
  try {
    return read_file(file);
  } catch (const Error&) {
    return "";
  }
}

std::string obstacle_to_opening(const fs::path& device) {
  try {
    const File opened(device, O_RDWR);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

std::string of_this_kernel(const std::string& driver) {
  utsname system{};
  uname(&system);
  return fmt::format("{} of Linux {}", driver, system.release);
}

long property(const std::string& properties, const std::string& name) {
  for (const std::string& line : split(properties, "\n"))
    if (line.starts_with(name + " ")) return std::strtol(line.c_str() + name.size(), nullptr, 10);
  return 0;
}

}  // namespace

std::vector<GpuNode> amd_gpu_nodes() {
  // rockpack may itself be running under `rockpack run`, and the stand-in GPU must not pass for a real one.
  if (amd_driver_version().ends_with(stand_in::driver_version)) return {};
  std::map<long, std::string> properties_by_node;
  std::error_code no_driver;
  for (const fs::path& node : fs::directory_iterator("/sys/class/kfd/kfd/topology/nodes", no_driver))
    properties_by_node[std::strtol(node.filename().c_str(), nullptr, 10)] =
        read_if_allowed(node / "properties");

  std::vector<GpuNode> nodes;
  for (const auto& [number, properties] : properties_by_node) {
    // The version has two decimal digits each for the minor number and the stepping, which a target's name
    // spells in hex: 90010 is gfx90a. A CPU's node has 0.
    const long version = property(properties, "gfx_target_version");
    if (version == 0) continue;
    GpuNode node{.target = fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100),
                 .obstacle = obstacle_to_opening("/dev/kfd")};
    // With HSA_DISABLE_GFX12_STRICT=0, the runtimes that know the gfx1250 call its first revision
    // gfx1250-strict. runtime/device/gpus.c has the same rule.
    const char* disabled = std::getenv("HSA_DISABLE_GFX12_STRICT");
    const bool is_first_silicon = (property(properties, "capability") >> 22 & 0xf) == 0;
    if (node.target == "gfx1250" && is_first_silicon && disabled != nullptr &&
        std::string_view(disabled) == "0")
      node.target += "-strict";
    if (node.obstacle.empty())
      node.obstacle =
          obstacle_to_opening(fmt::format("/dev/dri/renderD{}", property(properties, "drm_render_minor")));
    nodes.push_back(std::move(node));
  }
  return nodes;
}

std::string amd_driver_version() {
  // Only AMD's own build of the module states a version. The module that comes with Linux is named by the
  // kernel's release.
  const std::string version(trim(read_if_allowed("/sys/module/amdgpu/version")));
  if (!version.empty()) return "amdgpu " + version;
  return of_this_kernel("amdgpu");
}

std::string wsl_driver_version() {
  return amd_gpu_nodes().empty() && obstacle_to_opening("/dev/dxg").empty() ? of_this_kernel("dxgkrnl") : "";
}

std::string nvidia_driver_version() {
  std::error_code no_driver;
  if (fs::directory_iterator("/proc/driver/nvidia/gpus", no_driver) == fs::directory_iterator() ||
      !obstacle_to_opening("/dev/nvidiactl").empty())
    return "";
  return std::string(trim("nvidia " + read_if_allowed("/sys/module/nvidia/version")));
}

}  // namespace rockpack
