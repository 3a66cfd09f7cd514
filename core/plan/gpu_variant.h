#pragma once

#include "core/rocm/gpus.h"
#include "core/stage/payload.h"
#include "formats/error.h"

namespace rockpack {

// The staged payloads of a build, with only what `gpus` need. With no GPUs, everything stays.
std::vector<Payload> variant_for(const std::vector<Payload>& staged, const std::vector<GpuEntry>& gpus,
                                 const Config& config, Diagnostics& diagnostics);

}  // namespace rockpack
