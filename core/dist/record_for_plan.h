#pragma once

#include "core/model/plan.h"
#include "core/model/record.h"

namespace rockpack {

// All of each record but its root, its state and its archive.
IdTable<ArtifactId, ArtifactRecord> records_for(const Plans& plans, const Findings& findings);

}  // namespace rockpack
