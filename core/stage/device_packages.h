#pragma once

#include "core/environment/environment.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// AMD's wheels of ROCm's libraries have their kernels in one more wheel for each GPU, which they do not
// require. Notes those that serve the libraries that the package uses. The closure must be complete.
void find_device_packages(StagedPackage& package, Environment& environment, const Rules& rules);

}  // namespace rockpack
