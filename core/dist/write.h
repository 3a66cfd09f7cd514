// Writes the archives and records that the plans describe. Everything about them has been decided by now.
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

// Writes the archive of each plan that passed its checks into the dist, and a record for every plan. Returns
// the records in the plans' order.
std::vector<ArtifactRecord> write(const Plans& plans, const Findings& findings, const Dist& dist,
                                  const Rebuild& rebuild, const Writer& writer);

// Writes only the archives, into a folder that is not a dist. No gate will judge them later, so each has to
// pass every check and fit its max_size. Returns the paths of those that did.
std::vector<fs::path> write_archives(const Plans& plans, const Findings& findings, const fs::path& folder,
                                     const Writer& writer);

// Makes the record of each plan. Its root, state and archive are filled in when it is written.
IdTable<ArtifactId, ArtifactRecord> records_for(const Plans& plans, const Findings& findings);

// The files that a plan has because another one wants them.
std::vector<RecordedFile> added_files(const Plan& plan);

}  // namespace rockpack
