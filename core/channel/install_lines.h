// The commands that install one solution from a channel, whatever other indexes hold under its names.
#pragma once

#include "core/channel/resolver.h"

namespace rockpack {

struct InstallLine {
  std::string installer;
  std::string command;  // For a shell.
};

// `address` is the channel's, with no final slash. `kind` is unstated for a format that only `pull` installs.
std::vector<InstallLine> install_lines(const Solution& solution, DependencyKind kind,
                                       const std::string& address);

}  // namespace rockpack
