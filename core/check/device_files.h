// The files whose coverage is judged together.
#pragma once

#include "core/check/simulated_install.h"
#include "core/rocm/coverage.h"

namespace rockpack {

class DeviceFiles {
 public:
  std::vector<DeviceFile> files;

  void add(std::string path, std::shared_ptr<const DeviceCode> code);
  // Where the libraries so far look for their kpack archives.
  std::set<std::string> archive_globs() const;
  // Adds nothing that is here already.
  void add_archive(const std::string& path, const Content& content, const Rules& rules);
  // Adds the device code of the package and then of its siblings, with their archives.
  void add_packages(const SimulatedInstall& install);
  // Adds them all, whichever package installs them.
  void add_archives(const SimulatedInstall& install);

 private:
  std::vector<std::shared_ptr<const DeviceCode>> kept_;
};

// Of the package and its siblings, by their install paths.
std::vector<CoverageRow> installed_coverage(const SimulatedInstall& install);

// "gfx1030, gfx90a", or "none for any GPU".
std::string targets_of(const CoverageRow& row);

}  // namespace rockpack
