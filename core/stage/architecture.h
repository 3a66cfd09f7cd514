#pragma once

#include "base/error.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// Returns the architecture that a package's own files are for, or "" if it has no native code. 32-bit helpers
// may lie beside 64-bit code. Throws, naming a file, if no platform tag could be true of them all.
std::string architecture_of(const StagedPackage& package, Diagnostics& diagnostics);

}  // namespace rockpack
