// Which failures put an archive into broken/, and which passes take it out again.
#pragma once

#include "core/model/evidence.h"
#include "core/model/record.h"

namespace rockpack {

// The first failure that needs no GPU to show, or null. Any other leaves the archive in place, held back
// by its evidence alone: the GPU may have been at fault, and other GPUs' runners still need the file.
const Check* find_package_fault(const std::vector<Evidence>& runs);

// Whether `runs` passed the load level, and every check that has broken these bytes before. A run that leaves
// such a check out proves nothing.
bool is_fixed(const ArtifactRecord& record, const std::vector<Evidence>& runs,
              const std::vector<Evidence>& history);

}  // namespace rockpack
