#pragma once

#include "base/error.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// Gives the libraries that compile kernels at run time a private copy of the headers that their rules name,
// and warns of what they will still lack. The closure must be complete.
void add_run_time_headers(StagedPackage& package, const Rules& rules, Diagnostics& diagnostics);

}  // namespace rockpack
