#pragma once

#include "base/error.h"
#include "core/model/plan.h"

namespace rockpack {

// Tells a host's loader where the format has put each device package's code. Reports data that the format has
// put elsewhere than the host's libraries look for it.
void write_device_list(ArtifactId host, Plans& plans, Diagnostics& diagnostics);

}  // namespace rockpack
