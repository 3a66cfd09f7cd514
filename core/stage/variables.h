// `environment:`, of a package and of library rules.
#pragma once

#include "base/error.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// Has the variables set before `library` starts. Returns false, and does nothing, where that would not work:
// for a release of it that does not know a variable, or on another architecture than rockpack's.
bool set_variables_for(FileId library, const std::vector<PackageVariable>& variables, StagedPackage& package,
                       const Rules& rules);

// Those of the rules, and the package's own. The closure must be complete.
void add_variables(StagedPackage& package, const Rules& rules, Diagnostics& diagnostics);

// Makes the package's Python code import `module` before all else. Returns false if it has no such code.
bool import_first(PackageGraph& graph, PackageId package, const std::string& module);

// Whether a variable of the package leads to this file, or to a folder above it.
bool is_found_by_variable(const StagedFile& file, const Payload& payload);

}  // namespace rockpack
