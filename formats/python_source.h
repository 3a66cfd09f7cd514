#pragma once

#include <string>

namespace rockpack {

// Makes `statement` the first thing that a module does. Its docstring and its `from __future__` lines stay
// before it, as Python demands.
std::string with_first_statement(const std::string& source, const std::string& statement);

}  // namespace rockpack
