// Which Pythons a wheel's files are for, and what conda calls them.
#pragma once

#include "formats/python_abi.h"
#include "plugins/conda/info.h"

namespace rockpack::conda {

struct PythonTarget {
  PythonVersion version;  // The only version, or the oldest.
  // Whether it is for that version alone. Otherwise the package is `noarch: python`, and the installer
  // chooses site-packages. Such a package may still have native code, and then lies in linux-64 or the like
  // (CEP 20).
  bool fixed = false;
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
