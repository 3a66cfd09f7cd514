#pragma once

#include "core/model/package.h"
#include "core/model/rules.h"

namespace rockpack {

// Fills in `elf` and `device_code` for files that came from an archive. Throws if device code is damaged.
void read_native_facts(Package& package, const Rules& rules);

}  // namespace rockpack
