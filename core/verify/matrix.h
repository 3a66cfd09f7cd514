// Shares the required GPU runs out among a CI system's runners: one job for each runner and Python.
#pragma once

#include <set>

#include "core/dist/required_runs.h"

namespace rockpack {

struct RunnerJob {
  std::string gpu;  // The runner's, for `verify --gpu`.
  std::vector<std::string> labels;
  std::string python;           // Empty if any will do.
  std::set<std::string> files;  // Relative to the dist; none if nothing is built yet.
};

struct Matrix {
  std::vector<RunnerJob> jobs;
  std::set<std::string> gpus_without_runner;
  std::map<std::string, std::string> without_job;  // Why each other file needs none.
};

Matrix matrix_for(const Manifest& manifest, const RequiredRuns& required, const Config& config);
// Before a build, the config's GPUs are all that is known.
Matrix matrix_for(const Config& config);

}  // namespace rockpack
