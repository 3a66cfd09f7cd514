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

  bool has(const std::string& name) const { return names_.contains(normalize_project_name(name)); }
  bool holds(const fs::path& real_path) const;
  std::vector<fs::path> files() const;

 private:
  void link(const fs::path& target, const fs::path& link);

  std::set<std::string> names_;
  std::set<fs::path> paths_;  // The real files and folders that the symlinks lead to.
};

// Makes `link` lead to `target`. Where both are folders already, does so for each child that is lacking.
void link_tree(const fs::path& target, const fs::path& link);

}  // namespace rockpack
