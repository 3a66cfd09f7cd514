// The files that rockpack adds to a package find others by relative paths, which are known only once a format
// has placed them all.
#pragma once

#include "core/model/plan.h"

namespace rockpack {

// Writes into each of the plan's variable setters the way from itself to the files that its variables name.
void write_variable_paths(Plan& plan);

// Tells a host's loader where the format has put each device package's code. Reports data that the format has
// put elsewhere than the host's libraries look for it.
void write_device_list(ArtifactId host, Plans& plans, Diagnostics& diagnostics);

}  // namespace rockpack
