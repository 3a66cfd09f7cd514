#pragma once

#include "core/cli/command.h"

namespace rockpack {

inline bool is_help_flag(const std::string& word) { return word == "--help" || word == "-h"; }
inline bool is_verbose_flag(const std::string& word) {
  return word == "--verbose" ||
         (word.starts_with("-v") && word.find_first_not_of('v', 1) == std::string::npos);
}

// Reads the words after the command's `name`, or throws a usage error. With --help among them, nothing is
// required.
Arguments parse_arguments(const std::string& name, const Command& command,
                          const std::vector<std::string>& words);

}  // namespace rockpack
