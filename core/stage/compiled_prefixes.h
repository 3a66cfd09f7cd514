#pragma once

#include "base/error.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// Warns of programs and libraries that have the folder they were installed in compiled into them. No RPATH
// moves such a path, so whatever they look for there is missing on a user's machine.
void warn_of_compiled_prefixes(const StagedPackage& package, Diagnostics& diagnostics);

}  // namespace rockpack
