// Follows packages' requirements through what is installed on this machine.
#pragma once

#include "core/environment/environment.h"
#include "core/model/package.h"

namespace rockpack {

struct InstalledDependencies {
  std::vector<const InstalledPackage*> found;  // The nearest first.
  std::vector<std::string> absent;             // Required, and not installed here.
};

// The values of environment markers on this machine. Without `python`, the version is read from the path of
// `site_packages`.
MarkerEnvironment markers_for(std::optional<PythonVersion> python, const fs::path& site_packages);

// What `packages` require directly from others, with the extras and the versions that they ask for.
std::vector<Requirement> direct_requirements(const std::vector<const Package*>& packages);

// Finds the installed packages that meet `wanted`, and all that those require in turn, extras included.
// Versions are not compared. `packages` count as installed already, so they are listed neither as found nor
// as absent. If no conda package has a wanted name, a Python distribution of that name is accepted.
InstalledDependencies find_dependencies(std::vector<Requirement> wanted,
                                        const std::vector<const Package*>& packages, DependencyKind kind,
                                        const SearchPath& search, Environment& environment);

}  // namespace rockpack
