#pragma once

#include "base/reporter.h"
#include "core/config/config.h"
#include "core/model/graph.h"
#include "formats/write_settings.h"

namespace rockpack {

// Takes debug information out of programs, libraries, code objects and kpack archives. The code inside
// bundles is stripped later, when the bundles are thinned.
void strip_binaries(PackageGraph& graph, Stripping stripping, const Rules& rules, Reporter& reporter);

}  // namespace rockpack
