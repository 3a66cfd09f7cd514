// Staging finds everything that the config's packages need, and builds the package graph. It reads headers
// and tables. It copies no file, and runs none of the packages' code.
#pragma once

#include "core/config/config.h"
#include "core/environment/environment.h"

namespace rockpack {

// The graph has one package for each of the config's, and for each wheel that a package's glob matches.
// Missing libraries are collected, and thrown together as one error.
PackageGraph stage(const Config& config, Environment& environment, Reporter& reporter);

}  // namespace rockpack
