// Turns a workspace's prefix into a virtual environment. The requirements that are not in the dist are
// symlinked into it from an environment on this machine. They then lie where the package's relative RPATHs
// expect them, and the rest of that environment stays out.
#pragma once

#include <set>

#include "core/environment/environment.h"
#include "core/environment/python.h"

namespace rockpack {

class LinkedDependencies {
 public:
  // A distribution goes into `site_packages`, and a conda package into `prefix`. What is there already stays.
  void add(const InstalledPackage& package, const fs::path& prefix, const fs::path& site_packages,
           Environment& environment);

  // "numpy>=2 in place of 1.26", for each requirement that is installed in another version.
  std::vector<std::string> unsuitable;

  bool holds(const fs::path& real_path) const { return link_to(real_path).has_value(); }
  std::vector<fs::path> files() const;
  // Maps each real file or folder to its symlink in the prefix.
  const std::map<fs::path, fs::path>& links() const { return links_; }
  // The path in the prefix that leads to a real one.
  std::optional<fs::path> link_to(const fs::path& real_path) const;

 private:
  void link(const fs::path& target, const fs::path& link);

  std::map<fs::path, fs::path> links_;
};

// Makes `link` lead to `target`. Where both are folders already, does so for each child that is lacking.
void link_tree(const fs::path& target, const fs::path& link);

// The Python of this machine that runs in the prefix.
struct Interpreter {
  PythonVersion version;  // Names the site-packages that the packages are installed into.
  std::optional<Python> python;
  std::string why_not;     // Why the package cannot be tried with it, or "".
  bool is_faulty = false;  // It does not start, even with nothing installed.
  fs::path site_packages;
  std::vector<fs::path> libraries;  // Those that it needs from the user's LD_LIBRARY_PATH.
  fs::path library_folder;          // A folder of symlinks to those. The path is empty if there are none.
};

// Makes `prefix` a virtual environment of that Python.
void add_interpreter(const Python& python, const fs::path& prefix);

// The libraries that this Python finds only through the user's LD_LIBRARY_PATH, as is common on clusters and
// self-hosted runners. The probes get just these, since the rest of those folders could supply a library that
// the package forgot.
std::vector<fs::path> libraries_from_library_path(const Python& python);

}  // namespace rockpack
