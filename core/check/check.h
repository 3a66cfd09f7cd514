// All that can be found without running anything, on a plan or on an installed archive. The checks change
// nothing.
#pragma once

#include "core/check/simulated_install.h"
#include "core/config/config.h"

namespace rockpack {

std::vector<Check> run_static_checks(const SimulatedInstall& described);

// Describes and checks each plan, and reports what the checks find.
Findings check(const Plans& plans, const Config& config, Environment& environment, Reporter& reporter);

// The one place that finds a package's facts, whichever command asks and wherever its files came from.
// The result has the facts, and the files of the package and its requirements that they were found from.
std::unique_ptr<const SimulatedInstall> describe(Subject subject, Environment& environment);

}  // namespace rockpack
