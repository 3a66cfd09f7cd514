// Removes other GPUs' code from bundles. What is kept is not copied, and what is removed is never read,
// unless it shares a compressed stream with what is kept.
#pragma once

#include <string>
#include <vector>

#include "core/rocm/device_code.h"
#include "rpath/edit.h"

namespace rockpack {

struct Thinned {
  std::string why_whole;  // If this is set, the file has to stay as it is and the rest means nothing.
  DeviceCode code;        // What is left.
  ElfEdits edits;         // For a library or a program.
  Content content;        // For a bundle file.
};

// Whether code for this target is worth shipping to any of `gpu_targets`.
bool is_wanted(const std::string& code_target, const std::vector<std::string>& gpu_targets,
               const Rules& rules);

Thinned thin_embedded_bundles(const std::string& path, const Content& content, const ElfInfo& elf,
                              const std::vector<std::string>& gpu_targets, const Rules& rules);
Thinned thin_bundle_file(const std::string& path, const Content& content,
                         const std::vector<std::string>& gpu_targets, const Rules& rules);

}  // namespace rockpack
