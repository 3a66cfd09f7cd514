// The one place that finds a package's facts, whichever command asks and wherever its files came from.
#pragma once

#include "core/check/simulated_install.h"

namespace rockpack {

// The result has the facts, and the files of the package and its requirements that they were found from.
std::unique_ptr<const SimulatedInstall> describe(Subject subject, Environment& environment);

}  // namespace rockpack
