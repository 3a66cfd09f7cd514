// One kpack archive serves many libraries, which may go to different packages.
#pragma once

#include "core/stage/staged_package.h"

namespace rockpack {

// A bundled archive is the package's alone, so it loses the code of libraries that the package does not have.
void cut_bundled_archives(StagedPackage& package, const Rules& rules);

// The packages of one tree would each install an archive at the same path. The one that the others need keeps
// it or, if they do not need each other, the first; the others depend on that one. Run it on each package in
// order, once all closures are complete.
void leave_shared_archives(StagedPackage& package, const std::vector<const StagedPackage*>& siblings);

}  // namespace rockpack
