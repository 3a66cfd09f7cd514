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

// A rule's glob fits every major version of a library. The opener's own text says which it means: these are
// those of `names` that it holds as a string.
std::vector<std::string> names_mentioned_in(const Content& opener, const std::vector<std::string>& names);

bool is_devel_component(const std::string& name);
// All rules of that name as one, with or without `-devel`. An unknown name is a usage error.
ComponentRule find_component(const std::string& name, const Rules& rules);

}  // namespace rockpack
