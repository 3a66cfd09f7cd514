// Installs an artifact together with all that it needs from its dist.
#pragma once

#include "core/config/config.h"
#include "core/environment/environment.h"
#include "core/model/record.h"
#include "core/plugin/format.h"
#include "core/verify/archives.h"

namespace rockpack {

struct InstalledPackages {
  // Keeps alive the unpacked copies that the packages' contents may point into.
  std::vector<std::shared_ptr<const UnpackedArchive>> unpacked;
  // The siblings, and last the package that is tried. For a device package, the last is its host package,
  // joined with the device package's files.
  std::vector<Installation> packages;
  Digests siblings;
  std::vector<External> externals;  // From the records of all the packages.
  // The dist's other packages, which are not installed, by normalized name.
  std::map<std::string, ArtifactId> rest_of_dist;
};

// The record of the package that is tried. For a device package that is its host package, and otherwise it is
// the artifact's own.
const ArtifactRecord& subject_of(const Manifest& manifest, ArtifactId id);

// The prefix must not exist yet.
InstalledPackages install_artifact(Archives& archives, ArtifactId id, const InstallTarget& target,
                                   const Rules& rules);

constexpr const char* cuda_driver = "libcuda.so.1";

// The libraries that a package leaves to its user, and where this machine has them.
struct SystemLibraries {
  std::vector<External> externals;
  // The externals that this machine has only in a folder which its loader does not search.
  std::vector<External> out_of_reach;
  std::vector<fs::path> library_path;  // The folders of the user's LD_LIBRARY_PATH that the probes get.
};

// An archive from outside a dist has no terms in its record. Its externals are worked out from the config's
// `exclude` and `runtime`.
SystemLibraries find_system_libraries(const ArtifactRecord& record, const InstalledPackages& installed,
                                      const Config& config);

// What every level works with. The config has the flags applied already: level, timeout, launcher and Python.
struct VerifyContext {
  const Config& config;
  const Formats& formats;
  Environment& environment;
  Reporter& reporter;
  WriteSettings cache;  // Only the settings for the cache are used.
};

}  // namespace rockpack
