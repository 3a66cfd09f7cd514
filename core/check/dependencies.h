// The files that a package's requirements, and theirs, have installed on this machine.
#pragma once

#include "core/check/check.h"

namespace rockpack {

struct DependencyFile {
  std::string owner;
  fs::path on_disk;
};

struct DependencyFiles {
  std::map<std::string, DependencyFile> files;  // By install path.
  std::vector<std::string> absent;              // Required, and neither a sibling nor installed here.
};

// Only what is required counts: a library that merely happens to be in the environment is no dependency.
DependencyFiles find_dependency_files(const StaticSubject& subject, Environment& environment);

}  // namespace rockpack
