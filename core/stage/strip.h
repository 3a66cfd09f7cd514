#pragma once

#include "base/reporter.h"
#include "core/model/graph.h"

namespace rockpack {

// Runs the `strip` on PATH over a copy of each program and library.
void strip_binaries(PackageGraph& graph, Reporter& reporter);

}  // namespace rockpack
