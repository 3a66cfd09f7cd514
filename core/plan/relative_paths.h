// The files that rockpack adds to a package find others by relative paths, which are known only once a format
// has placed them all.
#pragma once

#include "core/model/plan.h"

namespace rockpack {

// Fills in the plan's setters, which are the small libraries and modules that set its variables. Each gets
// the relative paths from itself to the files that its variables name.
void write_variable_paths(Plan& plan);

// Fills in the list that tells a host package's loader where the format has put each device package's code.
// Reports an error if the format has put a device package's data where the host package's libraries do not
// look.
void write_device_list(ArtifactId host, Plans& plans, Diagnostics& diagnostics);

}  // namespace rockpack
