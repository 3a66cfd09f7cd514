#pragma once

#include "core/cli/command.h"

namespace rockpack {

struct ListedCommand {
  std::string name;   // "build", or two words: "plugin new".
  std::string group;  // Its heading in the help.
  Command (*describe)();
};

// In the order of the help.
const std::vector<ListedCommand>& command_list();

}  // namespace rockpack
