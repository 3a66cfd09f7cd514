#pragma once

#include "base/error.h"
#include "core/config/config.h"

namespace rockpack {

// What reading a config leaves open: whether its inputs exist on this machine, and its parts fit together.
void review_config(const Config& config, Diagnostics& diagnostics);

}  // namespace rockpack
