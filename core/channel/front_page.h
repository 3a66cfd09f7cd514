// The page at a channel's own address: which GPUs it has packages for, and how to install them.
#pragma once

#include "core/rocm/rules.h"
#include "core/store/store.h"

namespace rockpack {

// It leaves alone a page that rockpack did not write.
void update_front_page(const Store& store, const Rules& rules);

}  // namespace rockpack
