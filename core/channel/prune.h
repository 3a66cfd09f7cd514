// Deletes old builds, in an order that leaves the channel valid wherever it is cut short: the catalog marks
// them, dependents first; they get tombstones; the indexes drop them; the files go; the marks go.
#pragma once

#include "core/channel/prune_plan.h"

namespace rockpack {

// An entry that a publisher has changed since the plan was made stays, with all that it needs. The plan then
// says so.
void prune(PrunePlan& plan, const Store& store, const Formats& formats, const Rules& rules,
           Reporter& reporter);

}  // namespace rockpack
