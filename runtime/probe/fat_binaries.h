// Reads NVIDIA's device code. A file's .nv_fatbin section holds one fat binary for each source file, and each
// of those holds one image for each target.
#pragma once

#include <string_view>
#include <vector>

namespace rockpack::probe {

// Where each one starts. Leaves out the empty ones, which nvcc adds whenever it links. Throws if one is cut
// short.
std::vector<const void*> fat_binaries_with_code(std::string_view section);

}  // namespace rockpack::probe
