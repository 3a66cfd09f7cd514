// Looks libraries up in the rules.
#pragma once

#include <string>
#include <vector>

#include "core/rocm/rules.h"

namespace rockpack {

// A library's name without the hash that a wheel gave it: libnuma-1a2b3c4d.so.1 was libnuma.so.1.
std::string unhashed_name(const std::string& name);

// All the rules that fit a name, hashed or not, as one. `rocm` is false if none fits.
LibraryRule rule_for_library(const std::string& name, const Rules& rules);

bool is_rocm_library(const std::string& name, const Rules& rules);
bool is_hip_runtime(const std::string& name);

}  // namespace rockpack
