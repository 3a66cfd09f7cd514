// The shell commands on the front page. Each installs one solution from the channel, even if PyPI or
// conda-forge has packages of the same names and versions, or their builds are installed already.
#pragma once

#include "core/channel/resolver.h"

namespace rockpack {

struct InstallLine {
  std::string installer;
  std::string command;  // For a shell.
};

// `address` is the channel's, with no final slash. `kind` is `unstated` for a format that has no installer of
// its own, which gets a line for `rockpack pull` instead.
std::vector<InstallLine> install_lines(const Solution& solution, DependencyKind kind,
                                       const std::string& address);

}  // namespace rockpack
