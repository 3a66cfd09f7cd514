// All that can be found without running anything, on a plan or on an installed archive. The checks change
// nothing.
#pragma once

#include "core/check/describe.h"
#include "core/config/config.h"

namespace rockpack {

std::vector<Check> run_static_checks(const SimulatedInstall& described);

// Describes and checks each plan, and reports what the checks find.
Findings check(const Plans& plans, const Config& config, Environment& environment, Reporter& reporter);

}  // namespace rockpack
