// The GPU targets that NULLGPU_TARGET names, and which code objects each can load.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nullgpu.h"

namespace nullgpu {

// Numbered as in the e_flags of code object v4 and later.
enum class Feature { unsupported, any, off, on };

struct Target {
  std::string processor;  // "gfx90a"
  // EF_AMDGPU_MACH_* of the processor and of its generic targets. If there are none, any will do.
  std::vector<uint32_t> machines;
  Feature sramecc, xnack;

  std::string id() const;  // "gfx90a:sramecc+:xnack-"
  uint32_t wavefront_size() const { return processor.rfind("gfx1", 0) == 0 ? 32 : 64; }
  bool accepts(uint32_t e_flags, int code_object_version) const;
};

// A feature that `id` does not state is one that the GPU does not have.
Target parse_target(const std::string& id, std::vector<uint32_t> machines);
// For a target that comes with no NULLGPU_MACHINES.
const Target* known_target(const std::string& id);

// None if the variables do not describe them, in which case hsa_init fails.
const std::vector<const Target*>& gpu_targets();
// The CPU is asked some things that only a GPU has, and answers as the first.
const Target& target_of(hsa_agent_t agent);

}  // namespace nullgpu
