#pragma once

#include "base/reporter.h"
#include "core/config/config.h"
#include "core/model/variant.h"
#include "formats/write_settings.h"

namespace rockpack {

// For each set, finds the files that are only for other GPUs, and thins those that are also for these. Warns
// of a file that has to stay whole. With no GPUs, everything stays. Throws if compressed code that stays is
// damaged.
std::vector<GpuFilter> select_gpus(const PackageGraph& graph, const std::vector<std::vector<GpuSpec>>& sets,
                                   const Config& config, const WriteSettings& settings,
                                   Diagnostics& diagnostics, Reporter& reporter);

}  // namespace rockpack
