// Which Pythons a wheel's files are for, and what conda calls them.
#pragma once

#include "formats/python_abi.h"
#include "plugins/conda/info.h"

namespace rockpack::conda {

struct PythonTarget {
  PythonVersion version;  // The only version, or the oldest.
  bool fixed = false;     // For that version alone. Otherwise the installer chooses site-packages (CEP 20).
  bool abi3 = false;
  bool abi3t = false;
  std::string label;  // For the build string. No two sets of Pythons share one.
};

// Throws for an interpreter that conda does not have.
PythonTarget python_target(const WheelName& wheel, const std::string& requires_python);
Strings python_depends(const PythonTarget& target, const std::string& requires_python);
// The Pythons that a package is for, in the spelling of formats/python_abi.h.
std::string python_of(const Identity& identity);

// Where a path of a `noarch: python` package lands in a prefix.
std::string noarch_install_path(const std::string& archive_path, const std::string& site_packages);

}  // namespace rockpack::conda
