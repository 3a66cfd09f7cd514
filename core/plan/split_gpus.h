// --split-gpus turns a package into a host package, which has no device code, and a device package for each
// GPU. It only changes the graph, so the formats see all of these as ordinary payloads.
#pragma once

#include "base/reporter.h"
#include "core/config/config.h"
#include "core/model/graph.h"
#include "formats/write_settings.h"

namespace rockpack {

// With --split-gpus, moves each package's device code and per-GPU data into device packages. Warns of a
// library that has to keep its code. Throws if compressed code is damaged.
PackageGraph split_gpus(PackageGraph graph, const Config& config, const WriteSettings& settings,
                        Reporter& reporter);

}  // namespace rockpack
