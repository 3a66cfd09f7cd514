// The functions and data that CPython keeps from one version to the next, for abi3 and abi3t modules.
#pragma once

#include <optional>
#include <string>

namespace rockpack {

// Whether the symbol's name looks like one of Python's C API.
bool is_python_symbol(const std::string& name);

// The minor version of the Python 3 whose stable ABI brought the symbol. None if the list lacks it.
std::optional<int> stable_since(const std::string& symbol);
// The newest minor version of Python 3 in the list. Symbols of later versions are unknown to it.
int newest_stable_minor();

}  // namespace rockpack
