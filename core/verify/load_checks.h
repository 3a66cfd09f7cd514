// The load level: every library with immediate binding, every extension module, and what they mapped.
#pragma once

#include "core/verify/probe_run.h"

namespace rockpack {

struct LoadReport {
  std::vector<Check> checks;
  std::vector<ProbeStep> steps;  // Load the package's libraries into another probe.
  std::set<fs::path> mapped;
};

LoadReport run_load_checks(Workspace& workspace, const Variables& variables);

}  // namespace rockpack
