// A library call over the stand-in gives the same result whenever all that it can read is the same. So one
// that has passed is noted in the cache, for another Python or the next night's build.
#pragma once

#include "core/verify/library_calls.h"
#include "formats/cache_folder.h"

namespace rockpack {

// For the calls on one device of one workspace. Any thread may use it.
class CallReuse {
 public:
  CallReuse(const Device& device, const Workspace& workspace);

  std::optional<Check> recall(const LibraryCall& call) const;
  void remember(const LibraryCall& call, const Check& check, const ProbeRun& run) const;

 private:
  bool applies_to(const LibraryCall& call) const;
  std::string subject_for(const LibraryCall& call) const;
  std::string describe_machine() const;
  std::string describe_files() const;
  std::string digest_at(const fs::path& path) const;
  std::string digest_of_installed(const PackageFile& file) const;
  // A path without what differs between two installs of the same files.
  std::string portable_name(const fs::path& path) const;

  const Device& device_;
  const Workspace& workspace_;
  mutable CacheFolder cache_;
  std::vector<std::string> builds_;                  // Of the split hosts that are installed.
  std::map<std::string, const PackageFile*> files_;  // By their portable names.
  std::string common_;                               // What all calls depend on; empty if none is reused.
};

}  // namespace rockpack
