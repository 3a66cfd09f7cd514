// The GPU target named by NULLGPU_TARGET, and which code objects it can load.
#pragma once

#include <cstdint>
#include <string>

namespace nullgpu {

// Numbered as in the e_flags of code object v4 and later.
enum class Feature { unsupported, any, off, on };

struct Target {
  std::string processor;  // "gfx90a"
  uint32_t mach;          // EF_AMDGPU_MACH_* of the processor
  uint32_t generic_mach;  // EF_AMDGPU_MACH_* of its generic family, or 0
  Feature sramecc, xnack;

  std::string id() const;  // "gfx90a:sramecc+:xnack-"
  uint32_t wavefront_size() const { return processor.rfind("gfx1", 0) == 0 ? 32 : 64; }
  bool accepts(uint32_t e_flags, int code_object_version) const;
};

// Null if NULLGPU_TARGET is missing or invalid, in which case hsa_init fails.
const Target* gpu_target();

}  // namespace nullgpu
