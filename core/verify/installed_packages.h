// Installs an artifact together with all that it needs from its dist.
#pragma once

#include "core/config/config.h"
#include "core/environment/environment.h"
#include "core/model/record.h"
#include "core/plugin/format.h"
#include "core/verify/archives.h"

namespace rockpack {

struct InstalledPackages {
  std::vector<std::shared_ptr<const UnpackedArchive>> unpacked;  // Where the content of some of them lies.
  // What it needs from the dist, then the package itself. For a device package that is its host, with the
  // files of both.
  std::vector<Installation> packages;
  Digests siblings;
  std::vector<External> externals;                 // Those of all their records.
  std::map<std::string, ArtifactId> rest_of_dist;  // Not installed, by normalized name.
};

// The record of the package that is tried: the host of a device package, and otherwise the artifact's own.
const ArtifactRecord& subject_of(const Manifest& manifest, ArtifactId id);

// The prefix must not exist yet.
InstalledPackages install_artifact(Archives& archives, ArtifactId id, const InstallTarget& target,
                                   const Rules& rules);

// The libraries that a package leaves to its user, and where this machine has them.
struct SystemLibraries {
  std::vector<External> externals;
  std::vector<External>
      out_of_reach;  // Those that this machine has, in a folder that its loader does not search.
  std::vector<fs::path> library_path;  // The folders of the user's LD_LIBRARY_PATH that the probes get.
};

// A record with no terms of its own takes the config's `exclude` and `runtime` too.
SystemLibraries find_system_libraries(const ArtifactRecord& record, const InstalledPackages& installed,
                                      const Config& config);

// What every level works with. The config has the flags applied already: level, timeout, launcher and Python.
struct VerifyContext {
  const Config& config;
  const Formats& formats;
  Environment& environment;
  Reporter& reporter;
  WriteSettings cache;  // Only its cache is used.
};

}  // namespace rockpack
