// All that can be found without running anything, on a plan or on an installed archive. The checks change
// nothing.
#pragma once

#include "core/config/config.h"
#include "core/environment/environment.h"
#include "core/model/plan.h"

namespace rockpack {

struct StaticSubject {
  const Package* package = nullptr;
  const Plan* plan = nullptr;            // The package again, unless it came from an archive.
  std::vector<const Package*> siblings;  // All that it needs from the same build or dist.
  Role role = Role::application;
  std::vector<GpuSpec> gpus;
  std::vector<External> externals;
  // Where its other dependencies are. The package's files count as if they were installed there too.
  SearchPath search_path;
  std::vector<std::string> archive_problems;  // From Installation, for RECORD and paths.json.
  // A host's files in its other device packages. They show which folders have a hole for this GPU.
  std::vector<PackageFile> other_gpus_files;

  // The package first, then its siblings.
  std::vector<const Package*> packages() const;
  // It is a host or a shared package by itself, whose code and data are judged with each device package.
  bool lacks_device_packages() const;
};

std::vector<Check> run_static_checks(const StaticSubject& subject, const Config& config,
                                     Environment& environment);

// Runs them on each plan, and reports what they find.
Findings check(const Plans& plans, const Config& config, Environment& environment, Reporter& reporter);

}  // namespace rockpack
