// Looks libraries up in the rules.
#pragma once

#include <string>
#include <vector>

#include "base/content.h"
#include "core/rocm/rules.h"

namespace rockpack {

// A library's name without the hash that a wheel gave it: libnuma-1a2b3c4d.so.1 was libnuma.so.1.
std::string unhashed_name(const std::string& name);

// All the rules that fit a name, hashed or not, as one. `rocm` is false if none fits.
LibraryRule rule_for_library(const std::string& name, const Rules& rules);

bool is_rocm_library(const std::string& name, const Rules& rules);
bool is_hip_runtime(const std::string& name);

// A glob such as libfoo.so* fits every major version. The opener's own text says which it means: these are
// the `installed` names that it holds as a string or, if there are none, the major version that it holds.
std::vector<std::string> versions_opened_by(const Content& opener, const std::string& glob,
                                            std::vector<std::string> installed);

bool is_devel_component(const std::string& name);
// All rules of that name as one, with or without `-devel`. An unknown name is a usage error.
ComponentRule find_component(const std::string& name, const Rules& rules);

}  // namespace rockpack
