// The libraries that a package leaves to its user, and where this machine has them.
#pragma once

#include "core/verify/installed_packages.h"

namespace rockpack {

struct HostLibraries {
  std::vector<External> externals;
  std::vector<External>
      out_of_reach;  // Those that this machine has, in a folder that its loader does not search.
  std::vector<fs::path> library_path;  // The folders of the user's LD_LIBRARY_PATH that the probes get.
};

// A record with no terms of its own takes the config's `exclude` and `runtime` too.
HostLibraries find_host_libraries(const ArtifactRecord& record, const InstalledPackages& installed,
                                  const Config& config);

}  // namespace rockpack
