#pragma once

#include "base/error.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// Warns of programs and libraries that name their install prefix, or a path from which the package took
// files. No RPATH moves such a path, so on a user's machine they find nothing there, or another version's
// files.
void warn_of_compiled_paths(const StagedPackage& package, Diagnostics& diagnostics);

}  // namespace rockpack
