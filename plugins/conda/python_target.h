// Which Pythons a wheel's files are for, and what conda calls them.
#pragma once

#include "formats/wheel_file.h"
#include "plugins/conda/info.h"

namespace rockpack::conda {

struct PythonTarget {
  int minor = 0;       // The one version, or the oldest; 0 if the tags do not say.
  bool fixed = false;  // For that version alone. Otherwise the installer chooses site-packages (CEP 20).
  bool abi3 = false;
  bool free_threaded = false;
  std::string label;  // For the build string. No two sets of Pythons share one.

  std::string version() const { return "3." + std::to_string(minor); }
  // "python3.13t"
  std::string folder() const { return "python" + version() + (free_threaded ? "t" : ""); }
  std::string site_packages() const { return "lib/" + folder() + "/site-packages"; }
};

// Throws for an interpreter that conda does not have.
PythonTarget python_target(const WheelName& wheel, const std::string& requires_python);
Strings python_depends(const PythonTarget& target, const std::string& requires_python);

// Where a path of a `noarch: python` package lands in a prefix.
std::string noarch_install_path(const std::string& archive_path, const std::string& site_packages);

}  // namespace rockpack::conda
