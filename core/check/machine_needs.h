// What a package needs of its user's machine, beyond what a bare system has.
#pragma once

#include "core/check/simulated_install.h"

namespace rockpack {

// The other facts in `install` must be filled in first. This looks at the package's own files, and at the
// files of its siblings that those load. Other dependencies are left to state their own needs.
std::vector<MachineNeed> find_machine_needs(const SimulatedInstall& install);

}  // namespace rockpack
