// What a package's runs at the dispatch level amount to.
#pragma once

#include "core/gate/gpu_verdict.h"

namespace rockpack {

// A check that did not pass, for a verdict's reason.
std::string reason_from(const Check& check);

// Why no run has passed that level and its tests for the target, which may be `any`; "" if one has.
std::string why_not_dispatched(const std::string& target, const VerdictRequest& request);

// The targets that this verdict needs the level for. A channel that requires a GPU run needs it only for
// tests.
std::vector<std::string> targets_to_dispatch(const VerdictRequest& request);

}  // namespace rockpack
