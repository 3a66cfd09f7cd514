// Real calls into each ROCm library that a package carries or loads, each in a process of its own.
#pragma once

#include "core/rocm/layout.h"
#include "core/verify/device_job.h"

namespace rockpack {

class CallReuse;

struct LibraryCall {
  const RocmLayout::Call* rule = nullptr;
  fs::path library;
  std::string why_not;  // Why it is left out on every GPU, or "".
};

// `mapped` is what loading the package brought into memory.
std::vector<LibraryCall> find_library_calls(const Workspace& workspace, const std::set<fs::path>& mapped,
                                            const fs::path& hip);

// Why the call is left out on this device on purpose, or "".
std::string why_left_out(const LibraryCall& call, const Device& device, const Workspace& workspace);

// Turns a failure into "not run" if one of the libraries, or one that they need, does not come from the dist
// and has no code for the device. Users may have another build of that library. Returns whether it did so.
bool skip_for_foreign_hole(Check& check, const std::vector<fs::path>& libraries, const Device& device,
                           const Workspace& workspace);

// Makes the call in the device's enclosure, or reuses an earlier pass. Several threads may call it at once.
Check make_call(const LibraryCall& call, const Device& device, const CallReuse& reuse, Workspace& workspace);

}  // namespace rockpack
