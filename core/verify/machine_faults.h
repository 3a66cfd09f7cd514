// Tells a fault of this machine from one of the package.
#pragma once

#include "core/verify/workspace.h"

namespace rockpack {

// Why a package that is installed below the folder could not run, whatever it is; or "".
std::string why_machine_is_unfit(const fs::path& folder);

// What this machine lacks according to one of rockpack's own errors, or "".
std::string shortage_named_in(const std::string& text);

Check machine_check(Level level, const std::string& fault);

// Turns each failure into "not run" if this machine is unfit now, so the checks must have only just run.
std::vector<Check> excuse_machine_faults(std::vector<Check> checks, const Workspace& workspace);

}  // namespace rockpack
