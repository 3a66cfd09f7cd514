#include "core/verify/matrix.h"

#include <algorithm>

#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

struct Run {
  GpuSpec gpu;
  std::string python;
  std::string file;
};

// A runner that is named after a family may have any one of its members. So it can make a run only if every
// member would do.
bool can_make(const GpuSpec& runner, const Run& run, const Rules& rules) {
  return std::ranges::all_of(runner.targets,
                             [&](const std::string& target) { return is_member(run.gpu, target, rules); });
}

Matrix share_out(const std::vector<Run>& runs, const Config& config) {
  Matrix matrix;

  std::vector<bool> has_job(runs.size());
  for (const auto& [name, labels] : config.verify.runners) {
    for (const GpuSpec& runner : parse_gpu_specs({name}, config.rules)) {
      std::map<std::string, std::set<std::string>> files_by_python;
      for (size_t i = 0; i < runs.size(); ++i) {
        if (labels.empty() || !can_make(runner, runs[i], config.rules)) continue;
        has_job[i] = true;
        std::set<std::string>& files = files_by_python[runs[i].python];
        if (!runs[i].file.empty()) files.insert(runs[i].file);
      }
      for (const auto& [python, files] : files_by_python)
        matrix.jobs.push_back({runner.name, labels, python, files});
    }
  }
  for (size_t i = 0; i < runs.size(); ++i)
    if (!has_job[i]) matrix.gpus_without_runner.insert(runs[i].gpu.name);
  return matrix;
}

}  // namespace

Matrix matrix_for(const Manifest& manifest, const RequiredRuns& required, const Config& config) {
  std::vector<Run> runs;
  std::map<std::string, std::string> without_job;
  for (const ArtifactId id : manifest.ids()) {
    const ArtifactRecord& record = manifest[id];
    if (needs_device_package(record.split_role) && record.is_built()) continue;
    const std::vector<ArtifactId>& sources = required[id].inherits_from;
    const std::string why_not = !record.is_built() ? "it failed: " + record.failure.text
                                : !sources.empty()
                                    ? "it inherits the verdict of " + manifest[sources.front()].name
                                : required[id].gpus.empty() ? "it needs no GPU run"
                                                            : "";
    if (!why_not.empty()) {
      without_job[record.dist_path()] = why_not;
      continue;
    }
    // A package that takes any Python from some version on is tried on that version.
    std::string python;
    if (const std::optional<PythonVersion> oldest = record.python.oldest())
      python = (oldest->implementation == "cpython" ? "" : oldest->implementation) + to_string(*oldest);
    for (const GpuSpec& gpu : required[id].gpus) {
      const GpuSpec spec = record.family.empty()
                               ? gpu
                               : parse_gpu_specs({record.family}, terms_of(record, config).rules).at(0);
      runs.push_back({spec, python, record.dist_path()});
      // A host package also has to pass the load level by itself, which its build may not have tried.
      for (const ArtifactId sibling : manifest.siblings(id))
        if (has_host(record.split_role) && needs_device_package(manifest[sibling].split_role))
          runs.push_back({spec, python, manifest[sibling].dist_path()});
    }
  }
  Matrix matrix = share_out(runs, config);
  matrix.without_job = std::move(without_job);
  return matrix;
}

Matrix matrix_for(const Config& config) {
  std::vector<Run> runs;
  for (const GpuSpec& gpu : parse_gpu_specs(config.gpus, config.rules)) runs.push_back({gpu});
  for (const PackageConfig& package : config.packages)
    for (const GpuSpec& gpu : config.gpus_of(package)) runs.push_back({gpu});
  if (runs.empty()) runs.push_back({GpuSpec::any()});
  return share_out(runs, config);
}

}  // namespace rockpack
