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
};

struct VerifyResult {
  std::vector<Evidence> evidence;
  ExitCode code = ExitCode::done;

  void add(const VerifyResult& more);
};

// With no level in the config it goes as high as this machine can, and what did not run is no failure. An
// artifact that fails is moved to broken/.
VerifyResult verify(const Manifest& manifest, const RequiredRuns& required, const VerifyRequest& request,
                    const VerifyContext& context);

// The same for an archive that has no record, which is never moved.
VerifyResult verify_archive(const fs::path& archive, const std::vector<std::string>& gpus,
                            const EvidenceFolder& evidence, const VerifyContext& context);

// The GPUs to try an artifact on: those that it requires or, if some are asked for, those of them that it is
// built for. None if it is only built for others.
std::optional<std::vector<GpuSpec>> choose_gpus(const ArtifactRecord& record, const ArtifactRuns& required,
                                                const std::vector<GpuSpec>& asked, const Rules& rules);

}  // namespace rockpack
