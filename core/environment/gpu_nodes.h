// The GPUs that this machine's kernel drivers show, whatever any runtime makes of them.
#pragma once

#include <string>
#include <vector>

namespace rockpack {

struct GpuNode {
  std::string target;    // Such as gfx90a. The driver does not state features such as xnack.
  std::string obstacle;  // Why this user cannot open it; empty if we can.
};

// Lists the GPUs in amdgpu's kfd topology, in that order.
std::vector<GpuNode> amd_gpu_nodes();
std::string amd_driver_version();

// Under WSL there is no kfd topology, and the one device /dev/dxg serves all GPUs. Returns "" unless that is
// so here and this user can open it.
std::string wsl_driver_version();

// Returns "" unless NVIDIA's driver lists a GPU and this user can open the driver.
std::string nvidia_driver_version();

}  // namespace rockpack
