// A package that is to be described and checked, and what its requirements have installed on this machine.
// A plan, a dist and a lone archive are three ways to fill in a subject.
#pragma once

#include "core/environment/environment.h"
#include "core/model/plan.h"

namespace rockpack {

struct Subject {
  const Package* package = nullptr;
  const Plan* plan = nullptr;            // The package again, unless it came from an archive.
  std::vector<const Package*> siblings;  // All that it needs from the same build or dist.
  std::shared_ptr<const Terms> terms;
  Role role = Role::application;
  std::vector<GpuSpec> gpus;
  std::vector<External> externals;
  std::vector<Dependency> providers;  // The packages from which its build took libraries.
  SearchPath found_in;                // Where a build found those, which need not be in Python's environment.
  fs::path rocm;  // The config's ROCm tree, which may be a conda prefix with requirements.
  std::vector<std::string> archive_problems;  // From Installation, for RECORD and paths.json.
  // A host's files in its other device packages. They show which folders have a hole for this GPU.
  std::vector<PackageFile> other_gpus_files;

  // The package first, then its siblings.
  std::vector<const Package*> packages() const;
  // It is a host or a shared package by itself, whose code and data are judged with each device package.
  bool lacks_device_packages() const;
  // What they require directly from other packages.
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
