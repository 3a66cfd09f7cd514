#pragma once

#include "base/error.h"
#include "core/model/payload.h"
#include "core/rocm/gpus.h"

namespace rockpack {

// The staged payloads of a build, with only what `gpus` need. With no GPUs, everything stays.
std::vector<Payload> variant_for(const std::vector<Payload>& staged, const std::vector<GpuSpec>& gpus,
                                 const Config& config, Diagnostics& diagnostics);

}  // namespace rockpack
