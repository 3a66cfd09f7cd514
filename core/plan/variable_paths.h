#pragma once

#include "core/model/plan.h"

namespace rockpack {

// Writes into each of the plan's variable setters the way from itself to the files that its variables name.
void write_variable_paths(Plan& plan);

}  // namespace rockpack
