// A requirement as conda spells it: "channel::name version build", where only the name is required. The forms
// "name=version=build" and "name[version='>=1', build=x]" mean the same.
#pragma once

#include <string>
#include <vector>

#include "formats/requirement.h"

namespace rockpack {

std::string conda_spec_name(const std::string& spec);
// The build string or its glob, such as "*_cp313t". Empty if the spec has none.
std::string conda_spec_build(const std::string& spec);
// Translates PEP 440 specifiers into a conda version constraint that admits the same versions, such as
// ">=1.2.0.0a0,<2dev0".
std::string to_conda_limit(const std::vector<Specifier>& specifiers);
// Translates a conda spec into a PEP 508 requirement, without its build string. A constraint that PEP 440
// cannot express, such as "1.2|1.4", becomes a specifier that no version satisfies.
Requirement parse_conda_spec(const std::string& spec);
// The lowest major.minor version that `specs` ask of the package `name`, such as "2.28" for __glibc, or "".
std::string conda_floor(const std::vector<std::string>& specs, const std::string& name);

// A virtual package, such as __glibc, describes the user's machine. Nothing installs it.
bool is_virtual_package(const std::string& name);
// One of conda's names for the interpreter itself.
bool is_interpreter_package(const std::string& name);

}  // namespace rockpack
