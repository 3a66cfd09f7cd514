#pragma once

#include <optional>

#include "core/dist/dist.h"

namespace rockpack {

struct EnclosingDist {
  ArtifactRecord record;  // Of the archive that was asked about.
  std::vector<ArtifactRecord> records;
};

// The dist that an archive lies in, if it lies in one.
std::optional<EnclosingDist> enclosing_dist(const fs::path& archive);

}  // namespace rockpack
