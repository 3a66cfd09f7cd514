// Makes an interpreter of this machine run in a new prefix, with almost none of the user's variables.
#pragma once

#include "core/environment/python.h"

namespace rockpack {

struct Interpreter {
  PythonVersion version;  // Names the site-packages that the packages are installed into.
  std::optional<Python> python;
  std::string why_not;     // Why the package cannot be tried with it, or "".
  bool is_faulty = false;  // It does not start, even with nothing installed.
  fs::path site_packages;
  std::vector<fs::path> libraries;  // Those that it needs from the user's LD_LIBRARY_PATH.
  fs::path library_folder;          // It has links to them, and is empty if there are none.
};

void add_interpreter(const Python& python, const fs::path& prefix);

// What it finds only through the user's LD_LIBRARY_PATH, as on clusters and self-hosted runners, by the paths
// at which it finds them. The rest of those folders must stay away from the package.
std::vector<fs::path> libraries_from_library_path(const Python& python);

}  // namespace rockpack
