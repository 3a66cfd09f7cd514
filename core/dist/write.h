// Carries out frozen plans.
#pragma once

#include "core/config/config.h"
#include "core/dist/rebuild.h"
#include "core/model/plan.h"
#include "core/model/record.h"

namespace rockpack {

struct Writer {
  const Config& config;
  const Formats& formats;
  WriteSettings settings;
  Reporter& reporter;
};

// Every archive that passed its checks, and a record for each plan. The records are in the plans' order.
std::vector<ArtifactRecord> write(const Plans& plans, const Findings& findings, const Dist& dist,
                                  const Rebuild& rebuild, const Writer& writer);

// The archives alone, in a folder that is no dist. No gate comes after them, so each has to pass every check,
// and its max_size. Returns those that did.
std::vector<fs::path> write_archives(const Plans& plans, const Findings& findings, const fs::path& folder,
                                     const Writer& writer);

// All of each record but its root, its state and its archive.
IdTable<ArtifactId, ArtifactRecord> records_for(const Plans& plans, const Findings& findings);

// The files that a plan has because another one wants them.
std::vector<RecordedFile> added_files(const Plan& plan);

}  // namespace rockpack
