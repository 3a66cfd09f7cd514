// Runs the levels on written artifacts and records the evidence.
#pragma once

#include <map>
#include <optional>

#include "core/dist/dist.h"
#include "core/model/evidence.h"

namespace rockpack {

// The config holds the rest, with the flags already applied: level, timeout, launcher and Python.
struct VerifyRequest {
  std::vector<std::string> gpus;  // Empty for each artifact's own entries.
  // By digest: static checks that were made on the plan, and need not be made again.
  std::map<std::string, std::vector<Check>> static_checks;
};

struct VerifyResult {
  std::vector<Evidence> evidence;
  ExitCode code = ExitCode::done;
};

// Verifies `records`, whose siblings are in `dist`, and prints its progress and findings. With no level in
// the config it goes as high as this machine can, and what did not run is no failure. An artifact that
// fails is marked broken.
VerifyResult verify_artifacts(const std::vector<ArtifactRecord>& records,
                              const std::vector<ArtifactRecord>& dist, const VerifyRequest& request,
                              const Config& config, const Formats& formats);

// The same for an archive that has no record, which is never moved. Its evidence is stored only if a
// folder is given.
VerifyResult verify_archive(const fs::path& archive, const fs::path& evidence_folder,
                            const VerifyRequest& request, const Config& config, const Formats& formats);

}  // namespace rockpack
