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
// The limit that admits the same versions in conda as these do in PEP 440: ">=1.2+dev,<2dev0".
std::string to_conda_limit(const std::vector<Specifier>& specifiers);
// Leaves out the build string. No version satisfies a limit that PEP 440 cannot express, such as "1.2|1.4".
Requirement parse_conda_spec(const std::string& spec);
// The major.minor from which the spec of that name starts, or "".
std::string conda_floor(const std::vector<std::string>& specs, const std::string& name);

// A virtual package, such as __glibc, describes the host. Nothing installs it.
bool is_virtual_package(const std::string& name);
// One of conda's names for the interpreter itself.
bool is_interpreter_package(const std::string& name);

}  // namespace rockpack
