// Thinning removes other GPUs' code from bundles. The code that is kept is not copied, and the code that is
// removed is never read, unless it shares a compressed stream with code that is kept. A compressed bundle is
// written back in the same format version and with the same method.
#pragma once

#include <string>
#include <vector>

#include "core/rocm/device_code.h"
#include "formats/offload_bundle.h"
#include "formats/write_settings.h"
#include "rpath/edit.h"

namespace rockpack {

using KeepsTarget = std::function<bool(const std::string& code_target)>;

// A library, a program, a bundle file or a code file.
struct BundledFile {
  std::string path;
  Content content;
  const ElfInfo* elf = nullptr;      // Null for a bundle file.
  const DeviceCode* code = nullptr;  // As read_device_code gave it.
  std::vector<KeepsTarget> forms;    // One filter for each thinned form that is wanted.
  bool keeps_bundles_apart = false;  // Return the bundles in a list, for device packages to hold.
};

struct Thinned {
  std::string why_whole;        // If this is set, the file has to stay as it is and the rest means nothing.
  DeviceCode code;              // What is left.
  ElfEdits edits;               // For a library or a program.
  Content content;              // For a bundle file.
  std::vector<Bundle> bundles;  // Only with `keeps_bundles_apart`.
  std::vector<DebugFile> debug_files;  // What stripping has split off.
  bool is_unchanged = false;           // Each bundle has the bytes that it had.
};

struct CheckedFile {
  DeviceCode whole;              // The whole file, now including what was learned by decompressing it.
  std::vector<Thinned> thinned;  // For each of `forms`.
};

// Whether code for this target is worth shipping to any of `gpu_targets`.
bool is_wanted(const std::string& code_target, const std::vector<std::string>& gpu_targets,
               const Rules& rules);
KeepsTarget wanted_by(std::vector<std::string> gpu_targets, const Rules& rules);

// Checks each file's bundles and makes its thinned forms. It decompresses each compressed bundle once, on all
// threads, and throws if one is damaged. `settings` says which cache to use, and whether the forms lose their
// debug information or are compressed again.
std::vector<CheckedFile> check_and_thin(const std::vector<BundledFile>& files, const WriteSettings& settings,
                                        const Rules& rules);

}  // namespace rockpack
