// The GPUs that this machine's kernel drivers show, whatever any runtime makes of them.
#pragma once

#include <string>
#include <vector>

namespace rockpack {

struct GpuNode {
  std::string target;    // gfx90a: the driver states no features.
  std::string obstacle;  // Why this user cannot open it; empty if we can.
};

// From amdgpu's kfd topology, in its order.
std::vector<GpuNode> amd_gpu_nodes();
std::string amd_driver_version();

// Under WSL there is no topology, and one device stands for all GPUs. Empty unless it lets us in.
std::string wsl_driver_version();

// Empty unless NVIDIA's driver lists a GPU and lets us in.
std::string nvidia_driver_version();

}  // namespace rockpack
