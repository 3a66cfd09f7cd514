// Loads many files in few processes, without blaming one file for what another did.
//
// All the files first go into one process, because a runtime is slow to start. A file that fails there is
// tried again in a process of its own. One that relies on a parent for a symbol or a library is tried again
// with that parent loaded first. Whether the parent would really be there is left to the static checks.
#pragma once

#include "core/verify/device_job.h"
#include "core/verify/load_failures.h"

namespace rockpack {

// The result of load_all(), over all the processes that it took.
struct Loaded {
  Start together;  // The longest list of steps that succeeded in a single process.
  std::vector<LoadFailure> failures;
  Check check;  // A crash or a hang fails it, and ends the loading.
  Mappings mappings;
  Registrations registered;
};

// `device` has the processes' variables and enclosure.
Loaded load_all(const Start& steps, Prober prober, const Device& device, Workspace& workspace);

}  // namespace rockpack
