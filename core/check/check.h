// All that can be found without running anything, on a plan or on an installed archive.
#pragma once

#include "core/model/evidence.h"
#include "core/model/package.h"
#include "core/rocm/gpus.h"

namespace rockpack {

struct StaticSubject {
  const Package* package = nullptr;
  std::vector<const Package*> siblings;  // All that it needs from the same build or dist.
  Role role = Role::application;
  std::vector<GpuSpec> gpus;
  std::vector<External> externals;
  // Environments on this machine that hold its other dependencies. The package's files count as if they
  // were installed into each.
  std::vector<fs::path> site_packages_folders;
  std::vector<fs::path> conda_prefixes;
  std::vector<std::string> archive_problems;  // From Installation, for RECORD and paths.json.
};

// Fills in `elf` and `device_code` for files that came from an archive.
void read_native_facts(Package& package, const Rules& rules);

std::vector<Check> run_static_checks(const StaticSubject& subject, const Config& config);

}  // namespace rockpack
