// The input of the static checks: a package, its siblings, and the files that its requirements have installed
// on this machine. A Subject can be filled in from a plan, from a dist, or from an archive outside a dist.
#pragma once

#include "core/environment/environment.h"
#include "core/model/plan.h"

namespace rockpack {

struct Subject {
  const Package* package = nullptr;
  const Plan* plan = nullptr;            // The same object as `package`; null if that came from an archive.
  std::vector<const Package*> siblings;  // All that it needs from the same build or dist.
  std::shared_ptr<const Terms> terms;
  Role role = Role::application;
  std::vector<GpuSpec> gpus;
  std::vector<External> externals;
  std::vector<Dependency> providers;  // The packages from which its build took libraries.
  SearchPath found_in;                // Where a build found those, which need not be in Python's environment.
  fs::path rocm;  // The config's ROCm tree, which may be a conda prefix with requirements.
  // The faults that installing the archive found, such as a wrong RECORD or paths.json.
  std::vector<std::string> archive_problems;
  // When a host package is checked with one device package: the files of its other device packages. They
  // reveal a folder of per-GPU files that has none for this GPU.
  std::vector<PackageFile> other_gpus_files;

  // The package first, then its siblings.
  std::vector<const Package*> packages() const;
  // Whether this is a host package or a shared device package by itself. Its code and data are then not
  // judged here, but together with each GPU's device package.
  bool lacks_device_packages() const;
  // What the package and its siblings require directly from other packages.
  std::vector<Requirement> requirements() const;
};

struct DependencyFile {
  std::string owner;
  fs::path on_disk;
};

struct DependencyFiles {
  SearchPath search_path;
  std::map<std::string, DependencyFile> files;  // By install path.
  std::vector<std::string> absent;              // Required, and neither a sibling nor installed here.
};

// Only what is required counts: a library that merely happens to be in the environment is no dependency.
DependencyFiles find_dependency_files(const Subject& subject, Environment& environment);

}  // namespace rockpack
