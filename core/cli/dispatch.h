#pragma once

#include <string>
#include <vector>

namespace rockpack {

// Runs the command of command_list() that the words name, prints its error if it fails, and returns the
// process's exit status.
int run_command_line(const std::vector<std::string>& words);

}  // namespace rockpack
