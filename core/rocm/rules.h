// Reads the built-in rules, and a config's `rules:`.
#pragma once

#include "core/model/rules.h"
#include "formats/yaml/table.h"

namespace rockpack {

const Rules& builtin_rules();
// The built-in rules, followed by these.
Rules with_builtin_rules(const Rules& added);

// The reader and schema of `rules:`, which the built-in YAML shares.
Type<Rules> rules_type();
// The same for `environment:`, which both a library's rule and a package can have.
Type<VariableSettings> variable_settings_type();

}  // namespace rockpack
