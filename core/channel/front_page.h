// The page at a channel's own address: which GPUs it has packages for, and how to install them.
#pragma once

#include <set>

#include "core/host/format.h"
#include "core/model/rules.h"
#include "core/store/store.h"

namespace rockpack {

// It leaves alone a page that rockpack did not write.
void update_front_page(const Store& store, const Formats& formats, const Rules& rules);
// The same after files of these packages were yanked or pruned, or have failed.
void stop_offering(const std::set<std::string>& names, const Store& store, const Formats& formats,
                   const Rules& rules);

}  // namespace rockpack
