// Sends one `rockpack verify` for each GPU to a Slurm cluster. The nodes see the same folders as we do, so
// each writes its evidence straight into the dist.
#pragma once

#include "core/verify/verify.h"

namespace rockpack {

// `command` is rockpack's own command line for a node, without --gpu. `records` are what it will verify.
VerifyResult verify_on_slurm(const std::vector<ArtifactRecord>& records, const std::vector<std::string>& gpus,
                             const std::vector<std::string>& command, const Config& config);

}  // namespace rockpack
