// Tells a fault of this machine from one of the package.
#pragma once

#include "core/model/evidence.h"

namespace rockpack {

// Why a package that is installed below the folder could not run, whatever it is; or "".
std::string why_machine_is_unfit(const fs::path& folder);

// What this machine lacks according to an error or a program's output, or "".
std::string shortage_named_in(const std::string& text);

Check machine_check(Level level, const std::string& fault);

// Turns each failure that this machine may have caused into "not run". The checks must have only just run.
std::vector<Check> excuse_machine_faults(std::vector<Check> checks, const fs::path& folder);

}  // namespace rockpack
