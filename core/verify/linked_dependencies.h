// A package's dependencies that are not in its dist are symlinked into the fresh prefix from an environment
// on this machine. They then lie where the package's relative RPATHs expect them, and nothing else does.
#pragma once

#include <set>

#include "core/environment/environment.h"

namespace rockpack {

class LinkedDependencies {
 public:
  // A distribution goes into `site_packages`, and a conda package into `prefix`. What is there already stays.
  void add(const InstalledPackage& package, const fs::path& prefix, const fs::path& site_packages,
           Environment& environment);

  bool holds(const fs::path& real_path) const { return link_to(real_path).has_value(); }
  std::vector<fs::path> files() const;
  // By the real file or folder that each leads to.
  const std::map<fs::path, fs::path>& links() const { return links_; }
  // The path in the prefix that leads to a real one.
  std::optional<fs::path> link_to(const fs::path& real_path) const;

 private:
  void link(const fs::path& target, const fs::path& link);

  std::map<fs::path, fs::path> links_;
};

// Makes `link` lead to `target`. Where both are folders already, does so for each child that is lacking.
void link_tree(const fs::path& target, const fs::path& link);

}  // namespace rockpack
