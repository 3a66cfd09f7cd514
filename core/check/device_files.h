// Collects the files whose GPU coverage has to be judged together. A library's code may lie in kpack archives
// that another package installs, so one package's files are not enough.
#pragma once

#include "core/check/simulated_install.h"
#include "core/rocm/coverage.h"

namespace rockpack {

class DeviceFiles {
 public:
  std::vector<DeviceFile> files;

  void add(std::string path, std::shared_ptr<const DeviceCode> code);
  // Globs of the paths at which the libraries that were added so far look for their kpack archives.
  std::set<std::string> archive_globs() const;
  // Adds one kpack archive, unless it is in the list already.
  void add_archive(const std::string& path, const Content& content, const Rules& rules);
  // Adds the device code of the package, then that of its siblings, and then their kpack archives.
  void add_packages(const SimulatedInstall& install);
  // Adds every kpack archive that matches archive_globs(), whichever package installs it.
  void add_archives(const SimulatedInstall& install);

 private:
  std::vector<std::shared_ptr<const DeviceCode>> kept_;
};

// The coverage of the package and its siblings. The rows are named by install path.
std::vector<CoverageRow> installed_coverage(const SimulatedInstall& install);

// "gfx1030, gfx90a", or "none for any GPU".
std::string targets_of(const CoverageRow& row);

}  // namespace rockpack
