// Decides everything about every artifact of a build, and writes nothing.
#pragma once

#include "base/reporter.h"
#include "core/config/config.h"
#include "core/host/format.h"

namespace rockpack {

// One plan for each package, format and set of GPUs. They refer to the graph.
Plans plan(const PackageGraph& graph, const Config& config, const Formats& formats, Reporter& reporter);

}  // namespace rockpack
