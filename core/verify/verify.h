// Runs the levels on written artifacts and records the evidence.
#pragma once

#include "core/dist/dist.h"
#include "core/dist/required_runs.h"
#include "core/verify/context.h"

namespace rockpack {

struct VerifyRequest {
  std::vector<ArtifactId> artifacts;
  std::vector<std::string> gpus;  // Empty for those that each artifact requires.
  // By digest: static checks that were made on the plan, and need not be made again.
  std::map<std::string, std::vector<Check>> static_checks;
  fs::path other_evidence;  // The folder for that of the archives that are in no dist.

  EvidenceFolder evidence_for(const ArtifactRecord& record) const {
    return record.is_in_dist ? evidence_folder(record) : EvidenceFolder(other_evidence);
  }
};

struct VerifyResult {
  std::vector<Evidence> evidence;
  ExitCode code = ExitCode::done;

  void add(const VerifyResult& more);
};

// With no level in the config it goes as high as this machine can, and what did not run is no failure. An
// artifact of a dist that fails is moved to broken/.
VerifyResult verify(const Manifest& manifest, const RequiredRuns& required, const VerifyRequest& request,
                    const VerifyContext& context);

// Stands for the record of an archive that has none, as if it had been built for these GPUs.
ArtifactRecord record_for_archive(const fs::path& archive, const std::vector<GpuSpec>& gpus,
                                  const Formats& formats);

// The GPUs to try an artifact on: those that it requires or, if some are asked for, those of them that it is
// built for. None if it is only built for others.
std::optional<std::vector<GpuSpec>> choose_gpus(const ArtifactRecord& record,
                                                const std::vector<GpuSpec>& required,
                                                const std::vector<GpuSpec>& asked, const Config& config);

}  // namespace rockpack
