// Sets the variables of `environment:`, both a package's own and those of the rules for its libraries. It
// needs no activation step, and works in every format. The package gets setters: a small library that its
// native files need, so that the loader runs it first, and for a wheel a Python module that its modules
// import first. Shell scripts and static programs therefore set nothing. The library calls setenv as it is
// loaded, which is not safe while another thread reads the environment.
#pragma once

#include "base/error.h"
#include "core/stage/staged_package.h"

namespace rockpack {

// Makes `library` need a setter for these variables, so that they are set before its code starts. Variables
// that its release is too old to read are left out. Returns false, and does nothing, if that leaves none, or
// if the library is for another architecture than rockpack and its setter.
bool set_variables_for(FileId library, const std::vector<PackageVariable>& variables, StagedPackage& package,
                       const Rules& rules);

// Adds setters for the variables of the rules, and for the package's own. The closure must be complete.
void add_variables(StagedPackage& package, const Rules& rules, Diagnostics& diagnostics);

// Makes the package's Python code import `module` before all else. Returns false if it has no such code.
bool import_first(PackageGraph& graph, PackageId package, const std::string& module);

// Whether a variable of the package leads to this file, or to a folder above it.
bool is_found_by_variable(const StagedFile& file, const Payload& payload);

}  // namespace rockpack
