// The static level: everything that can be found without running a package's code. The same checks run on a
// plan, before anything is compressed, and on an installed archive. They only read.
#pragma once

#include "core/check/simulated_install.h"
#include "core/config/config.h"

namespace rockpack {

std::vector<Check> run_static_checks(const SimulatedInstall& described);

// Describes and checks each plan, and reports what the checks find.
Findings check(const Plans& plans, const Config& config, Environment& environment, Reporter& reporter);

// Works out a package's facts. This is the only place that does so, whichever command asks and wherever the
// files came from. The result holds the facts, and the files of the package and of its requirements from
// which they were found.
std::unique_ptr<const SimulatedInstall> describe(Subject subject, Environment& environment);

}  // namespace rockpack
