#pragma once

#include "core/rocm/rules.h"
#include "formats/yaml/table.h"

namespace rockpack {

// Reads the built-in rules, and a config's `rules:`.
Type<Rules> rules_type();
// `environment:`, in a rule and in a package.
Type<PathVariables> path_variables_type();

}  // namespace rockpack
