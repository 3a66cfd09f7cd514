// Compares what is about to go out with the previous release, as far as the channel's policy asks.
#pragma once

#include "core/gate/gate.h"
#include "core/store/store.h"

namespace rockpack {

// It reads the catalog alone. A file that the channel lists already has none.
void find_regressions(Candidates& candidates, const Store& store, const ChannelConfig& policy,
                      const Rules& rules);

}  // namespace rockpack
