// From a config's packages to the package graph. It reads headers and tables, and copies and runs nothing.
#pragma once

#include "core/config/config.h"
#include "core/environment/environment.h"

namespace rockpack {

// One package for each of the config's, and for each wheel that a package's glob matches. Throws all the
// libraries that are missing at once.
PackageGraph stage(const Config& config, Environment& environment, Reporter& reporter);

}  // namespace rockpack
