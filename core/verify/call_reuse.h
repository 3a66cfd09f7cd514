// A library call over the stand-in GPU gives the same result as long as everything that it can read is the
// same. So a call that has passed is noted in the cache, and is not made again for another Python or for the
// next night's build.
//
// A call is always made at the gpu level, behind a launcher, and if its library or HIP does not come from the
// dist. A failure is never noted.
#pragma once

#include "core/verify/library_calls.h"
#include "formats/cache_folder.h"

namespace rockpack {

// For the calls on one device of one workspace. Any thread may use it.
class CallReuse {
 public:
  CallReuse(const Device& device, const Workspace& workspace);

  // The earlier result, if there is a note and it still holds.
  std::optional<Check> recall(const LibraryCall& call) const;
  void remember(const LibraryCall& call, const Check& check, const ProbeRun& run) const;

 private:
  bool applies_to(const LibraryCall& call) const;
  std::string subject_for(const LibraryCall& call) const;
  std::string describe_machine() const;
  std::string describe_files() const;
  std::string digest_at(const fs::path& path) const;
  std::string digest_of_installed(const PackageFile& file) const;
  // A path without the parts that differ between two installs of the same files: the prefix, Python's version
  // and the name of a split build.
  std::string portable_name(const fs::path& path) const;

  const Device& device_;
  const Workspace& workspace_;
  mutable CacheFolder cache_;
  std::vector<std::string> builds_;  // The build names of the host packages that are installed.
  std::map<std::string, const PackageFile*> files_;  // By their portable names.
  std::string common_;  // A digest of what every call depends on; empty if no call can be reused.
};

}  // namespace rockpack
