// A package's dependencies that are not in its dist are linked into the fresh prefix from an environment
// on this machine. They then lie where the package's relative RPATHs expect them, and nothing else does.
#pragma once

#include <set>

#include "core/verify/python.h"

namespace rockpack {

struct Borrowed {
  std::set<std::string> names;  // Normalized.
  std::set<fs::path> paths;     // The real files and folders that the links lead to.

  bool holds(const fs::path& real_path) const;
  // All that `paths` are or hold.
  std::vector<fs::path> files() const;
};

// These take `names` and all that those need, but for the packages in `installed`, which is normalized.
void borrow_distributions(const Python& python, const std::vector<std::string>& names,
                          const std::set<std::string>& installed, const fs::path& site_packages,
                          Borrowed& borrowed);
void borrow_conda_packages(const fs::path& environment, std::vector<std::string> names,
                           const std::set<std::string>& installed, const fs::path& prefix,
                           Borrowed& borrowed);

// Makes `link` lead to `target`. Where both are folders already, does so for each entry that is lacking.
void link_tree(const fs::path& target, const fs::path& link);

}  // namespace rockpack
