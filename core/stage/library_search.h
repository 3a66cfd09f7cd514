// Finds a library on the build machine as glibc's loader would: through inherited RPATHs, LD_LIBRARY_PATH,
// RUNPATH, ld.so.cache and the default folders. A path that --include gives comes before all of those. The
// ROCm tree that the user named comes first for ROCm's libraries, and last for others.
#pragma once

#include "core/stage/rocm_tree.h"
#include "core/stage/staged_package.h"
#include "rpath/resolver.h"

namespace rockpack {

// A file together with the chain of files that loaded it, whose RPATHs it inherits.
using Requester = std::shared_ptr<const LoadedFile>;

class LibrarySearch {
 public:
  LibrarySearch(const StagedPackage& package, std::optional<RocmTree> tree, const Rules& rules,
                LoaderSettings loader);

  // Where the loader would see a file: on disk, or in a folder that stands for the installed wheel.
  fs::path location_of(const StagedFile& file) const;
  // The reverse of location_of: the package's file at that location, if it has one.
  std::optional<FileId> file_at(const fs::path& location) const;

  Resolution find(const std::string& name, const Requester& requester);
  // For a library that is opened by name, which is often not on its opener's search path but beside it.
  Resolution find_near(const std::string& name, const Requester& requester);
  // The file names that fit a glob, in the first folder that has any.
  std::vector<fs::path> expand(const std::string& pattern, const Requester& requester);

 private:
  Resolution find_in(const std::vector<fs::path>& folders, const std::string& name,
                     const Requester& requester);

  const StagedPackage& package_;
  std::optional<RocmTree> tree_;
  const Rules& rules_;
  std::map<fs::path, FileId> wheel_members_;
  Resolver resolver_;
};

// One note for each group of places in which a library was looked for.
std::vector<std::string> describe_search(const std::vector<SearchedPlace>& searched);

}  // namespace rockpack
