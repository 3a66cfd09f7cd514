// Judges what the probes had in memory: the only way to see a library that is opened by name.
#pragma once

#include "core/verify/probe_run.h"

namespace rockpack {

struct Mappings {
  std::set<fs::path> files;
  std::set<fs::path> preloaded;  // The launcher's, and so no fault of the package.

  void add(const ProbeRun& run);
};

Check check_mappings(const Workspace& workspace, const Mappings& mappings, Level level);

}  // namespace rockpack
