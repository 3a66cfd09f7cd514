#pragma once

#include "base/reporter.h"
#include "core/config/config.h"
#include "core/model/variant.h"

namespace rockpack {

// Finds the files that are only for other GPUs, and thins those that are also for these. Warns of a file that
// has to stay whole. With no GPUs, everything stays.
GpuFilter select_gpus(const PackageGraph& graph, const std::vector<GpuSpec>& gpus, const Config& config,
                      Diagnostics& diagnostics, Reporter& reporter);

}  // namespace rockpack
