// Decides everything about every artifact of a build, and writes none.
#pragma once

#include "base/reporter.h"
#include "core/config/config.h"
#include "core/plugin/format.h"
#include "formats/write_settings.h"

namespace rockpack {

// Returns one plan for each package, format and set of GPUs. The plans refer to the graph, which must outlive
// them.
Plans plan(const PackageGraph& graph, const Config& config, const Formats& formats,
           const WriteSettings& settings, Reporter& reporter);

}  // namespace rockpack
