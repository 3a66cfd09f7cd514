#pragma once

#include <string>

namespace rockpack::probe {

// Builds the probe's kernel with the comgr that HIP has loaded. HIP cannot start without one, since it
// builds its own copy kernels the same way; hiprtc, by contrast, is a library that a package may lack.
std::string build_amd_kernel(const std::string& target);

}  // namespace rockpack::probe
