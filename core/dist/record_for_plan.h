#pragma once

#include "core/dist/dist.h"
#include "core/plan/plan.h"

namespace rockpack {

// All of an artifact's record but the digest and size of its archive.
ArtifactRecord record_for(const PlannedArtifact& artifact, const fs::path& dist, const Rules& rules);

}  // namespace rockpack
