// Sends one `rockpack verify` for each GPU to a Slurm cluster. The nodes see the same folders as we do, so
// each writes its evidence straight into the dist.
#pragma once

#include "core/verify/verify.h"

namespace rockpack {

// `command` is rockpack's own command line for a node, without --gpu. It verifies the request's artifacts.
VerifyResult verify_on_slurm(const Manifest& manifest, const RequiredRuns& required,
                             const VerifyRequest& request, const std::vector<std::string>& command,
                             const VerifyContext& context);

}  // namespace rockpack
