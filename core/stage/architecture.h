#pragma once

#include "base/error.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// The one that a package's own files are for, or "" if it has no native code. Throws, naming a file, if no
// platform tag could be true of them.
std::string architecture_of(const StagedPackage& package, Diagnostics& diagnostics);

}  // namespace rockpack
