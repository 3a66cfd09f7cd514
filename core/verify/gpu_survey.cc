#include "core/verify/gpu_survey.h"

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/coverage.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/verify/workspace.h"

namespace rockpack {
namespace {

// The HIP to use: the package's own, else the one that its libraries would load, else that of a dependency
// such as torch.
std::string find_hip(const Workspace& workspace) {
  std::vector<fs::path> files;
  for (const Installation& package : workspace.installed.packages)
    append(files, dynamic_files(package, workspace));
  for (const fs::path& file : files)
    if (is_hip_runtime(file.filename())) return file;
  for (const fs::path& file : with_needed(files, workspace))
    if (is_hip_runtime(file.filename())) return file;
  for (const fs::path& file : workspace.linked.files())
    if (is_hip_runtime(file.filename())) return *workspace.linked.link_to(file);
  return "";
}

std::string find_system_hip(const Workspace& workspace) {
  for (const std::string& major : rocm_layout().hip.majors) {
    const std::string name = rocm_layout().hip.library + "." + major;

    if (const fs::path path = find_system_library(name, workspace.system.library_path); !path.empty())
      return path;
  }
  return "";
}

}  // namespace

GpuSurvey find_runtime(const Workspace& workspace, bool nvidia) {
  GpuSurvey survey{.runtime =
                       nvidia ? ProbeStep{"cuda", cuda_driver} : ProbeStep{"hip", find_hip(workspace)}};
  survey.is_from_system = survey.runtime.subject.empty();
  if (survey.is_from_system) survey.runtime.subject = find_system_hip(workspace);
  if (survey.runtime.subject.empty())
    return {.error = "neither the package nor this machine has a HIP runtime"};
  return survey;
}

// /dev/dxg is how either vendor's GPU shows under WSL.
bool may_have_gpu(const Config& config, bool nvidia) {
  return !config.verify.launcher.empty() || fs::exists(nvidia ? "/dev/nvidiactl" : "/dev/kfd") ||
         fs::exists("/dev/dxg");
}

GpuSurvey survey_gpus(Workspace& workspace, bool nvidia) {
  if (!may_have_gpu(workspace.config(), nvidia))
    return {.error = nvidia ? "this machine has no NVIDIA GPU" : "this machine has no AMD GPU"};

  GpuSurvey survey = find_runtime(workspace, nvidia);
  if (!survey.error.empty()) return survey;

  const Stopwatch stopwatch;
  survey.run = run_probe(workspace, Prober::probe, {survey.runtime, {"devices"}}, {});
  if (survey.run->is_over_stand_in)
    return {.error = "the GPU here is the stand-in, which executes no instructions"};
  survey.seconds = stopwatch.seconds();
  const auto failed =
      std::ranges::find_if(survey.run->errors, [](const auto& error) { return error.has_value(); });
  survey.error = failed == survey.run->errors.end() ? "it lists none" : workspace.without_prefix(**failed);
  return survey;
}

std::string first_uncovered(const Workspace& workspace, const std::string& device_target) {
  for (const CoverageRow& row : workspace.coverage)
    if (has_hole(row, device_target, workspace.terms())) return row.name;
  return "";
}

bool has_all_code(const Workspace& workspace, const std::string& device_target) {
  if (!files_without_code(device_target, workspace).empty()) return false;
  return std::ranges::all_of(workspace.coverage, [&](const CoverageRow& row) {
    return row.tuning || has_code_for(row, device_target, workspace.rules());
  });
}

Variables showing_only(const std::vector<size_t>& devices, const GpuSurvey& survey) {
  if (!survey.run || devices.size() == survey.run->devices.size()) return {};
  // HIP also obeys CUDA's variable, where its own is not set.
  const std::string name = survey.runtime.verb == "hip" ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
  const std::string chosen = environment_variable(name);
  const std::vector<std::string> visible =
      split(chosen.empty() ? environment_variable("CUDA_VISIBLE_DEVICES") : chosen, ",");
  std::vector<std::string> shown;
  for (const size_t device : devices)
    shown.push_back(device < visible.size() ? visible[device] : std::to_string(device));
  return {{name, shown.empty() ? "-1" : join(shown, ",")}};
}

}  // namespace rockpack
