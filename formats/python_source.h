#pragma once

#include <string>

#include "base/content.h"

namespace rockpack {

// Whether its #! line names Python. This also recognizes the /bin/sh preamble that installers write when the
// path to Python is too long for a #! line.
bool is_python_script(const Content& content);

// Makes `statement` the first thing that a module does. Its docstring and its `from __future__` lines stay
// before it, as Python demands.
std::string with_first_statement(const std::string& source, const std::string& statement);

}  // namespace rockpack
