#pragma once

#include "core/environment/environment.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// Finds where the files that are not the user's own came from, for their licences and the SBOM: conda-meta,
// then dpkg or rpm, then the ROCm tree's own folder of licences.
void attach_origins(const StagedPackage& package, Environment& environment, const Rules& rules);

}  // namespace rockpack
