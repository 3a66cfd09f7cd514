// Carries out frozen plans.
#pragma once

#include "core/config/config.h"
#include "core/dist/dist.h"

namespace rockpack {

struct Writer {
  const Config& config;
  const Formats& formats;
  WriteSettings settings;
  Reporter& reporter;
};

// Every archive that passed its checks, and a record for each plan. The records are in the plans' order.
std::vector<ArtifactRecord> write(const Plans& plans, const Findings& findings, const Dist& dist,
                                  const Writer& writer);

// The archives alone, in a folder that is no dist. Returns those that passed their checks and their max_size.
std::vector<fs::path> write_archives(const Plans& plans, const Findings& findings, const fs::path& folder,
                                     const Writer& writer);

}  // namespace rockpack
