// The load level. It loads every library with immediate binding, and starts every import and program as a
// user would. It then checks where the mapped libraries came from, and that the registered kernels exist.
#pragma once

#include "core/verify/device_job.h"
#include "core/verify/loadable.h"

namespace rockpack {

struct LoadReport {
  std::vector<Check> checks;  // The first is always `libraries load`.
  // The steps that succeeded, which the dispatch and gpu levels repeat beside a GPU.
  Start libraries;
  std::vector<Start> imports;
  std::vector<Start> programs;
  std::set<fs::path> mapped;
  bool was_isolated = false;
};

// `variables` hide those of the machine's GPUs that the package has no code for. `sees_a_gpu` says if any is
// left.
LoadReport run_load_checks(Workspace& workspace, const Variables& variables, bool sees_a_gpu);

// Each kernel and device variable has to be in the code for each of the package's GPUs.
Check check_kernels(const Registrations& registered, const Workspace& workspace);

}  // namespace rockpack
