#include "core/verify/gpu_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/environment/gpu_nodes.h"
#include "core/rocm/device_code.h"
#include "core/verify/library_loader.h"

namespace rockpack {
namespace {

bool suits(const GpuSpec& spec, const std::string& target, const Workspace& workspace) {
  // With no GPU named, one that a sibling has no code for is not tried, rather than failed.
  return is_member(spec, target, workspace.config().rules) &&
         (spec.name != any_gpu || first_uncovered(workspace, target).empty());
}

// The variable by which the user has hidden every GPU, if any.
std::string hiding_variable() {
  for (const auto& [name, value] : current_environment())
    if (matches_any_glob({"HIP_*", "ROCR_*", "CUDA_*"}, name) && name.ends_with("_VISIBLE_DEVICES") &&
        (value.empty() || value == "-1"))
      return name;
  return "";
}

std::string what_is_here(const GpuSurvey& survey, const std::vector<GpuNode>& nodes) {
  std::set<std::string> targets;
  if (survey.run)
    for (const ProbeRun::Device& device : survey.run->devices) targets.insert(device.target);
  if (targets.empty())
    for (const GpuNode& node : nodes) targets.insert(node.target);
  return join({targets.begin(), targets.end()}, ", ");
}

GpuRun explain_absence(const Workspace& workspace, const GpuSpec& spec, const GpuSurvey& survey) {
  const std::vector<GpuNode> nodes = is_nvidia(spec.name) ? std::vector<GpuNode>{} : amd_gpu_nodes();
  const GpuNode* node = nullptr;
  for (const GpuNode& each : nodes)
    if (suits(spec, each.target, workspace) && (node == nullptr || !node->obstacle.empty())) node = &each;
  const bool is_open = node != nullptr && node->obstacle.empty();
  const bool sees_none = survey.run && survey.run->devices.empty();
  const bool emulates = !workspace.config().verify.launcher.empty();

  GpuRun run;
  Check check{.id = {CheckKind::device}, .level = Level::gpu, .log = survey.run ? survey.run->log : ""};
  if (survey.run && !survey.run->ended_well && (is_open || emulates)) {
    fail_by_ending(check, "starting the runtime", survey.run->result, workspace);
  } else if (is_open && sees_none && !hiding_variable().empty()) {
    skip(check, fmt::format("{} hides this machine's {}", hiding_variable(), node->target));
  } else if (is_open && sees_none) {
    fail(check,
         {.message = fmt::format("the runtime finds no device, though this machine's {} opens", node->target),
          .notes = {survey.error, "the runtime is " + workspace.without_prefix(survey.runtime.subject)},
          .help = "this is how HIP behaves without comgr, or when it is too old for the GPU; "
                  "AMD_LOG_LEVEL=4 makes it say more in the log"});
  } else if (node != nullptr && !is_open) {
    skip(check, fmt::format("this machine's {} is not accessible: {}", node->target, node->obstacle));
  } else if (const std::string here = what_is_here(survey, nodes);
             !here.empty() && (survey.run || !is_open)) {
    skip(check, spec.name == any_gpu ? fmt::format("the package has no code for this machine's {}", here)
                                     : fmt::format("the GPU here is {}, not {}", here, spec.name));
  } else {
    skip(check, survey.run ? "the runtime finds no device: " + survey.error : survey.error);
  }
  if (check.outcome != Outcome::not_run && is_open) {
    run.device = {.target = node->target,
                  .driver_version = amd_driver_version(),
                  .runtime_version = survey.run->runtime_version,
                  .hardware = !survey.run->altered};
  }
  run.checks.push_back(check);
  return run;
}

DeviceEvidence describe_device(const ProbeRun::Device& device, const GpuSpec& spec, const ProbeRun& survey) {
  const auto is_it = [&](const GpuNode& node) {
    return node.obstacle.empty() && node.target == processor_of(device.target);
  };
  std::string driver;
  if (is_nvidia(spec.name)) {
    driver = nvidia_driver_version();
  } else if (std::ranges::any_of(amd_gpu_nodes(), is_it)) {
    driver = amd_driver_version();
  } else if (std::ranges::count(survey.mapped, "libdxcore.so", &fs::path::filename) > 0) {
    driver = wsl_driver_version();
  }
  return {.target = device.target,
          .name = device.name,
          .driver_version = driver,
          .runtime_version = survey.runtime_version,
          .hardware = !driver.empty() && !survey.altered};
}

// Steps on one device, each with the words for what it does.
class DeviceJob {
 public:
  explicit DeviceJob(const GpuSurvey& survey) {
    add(survey.runtime, "loading the runtime");
    // The run's variables hide the other devices, so its own has the number 0.
    add({"select", "0"}, "selecting the device");
  }

  void add(ProbeStep step, std::string action) {
    steps_.push_back(std::move(step));
    actions_.push_back(std::move(action));
  }

  ProbeRun run(Workspace& workspace, const Variables& variables, Check& check) const {
    ProbeRun run = run_probe(workspace, Prober::probe, steps_, variables);
    check.log = run.log;
    std::set<std::string> reported;
    for (size_t i = 0; i < run.errors.size(); ++i)
      if (run.errors[i] && reported.insert(actions_.at(i)).second)
        fail(check, {.message = actions_[i] + " failed: " + workspace.without_prefix(*run.errors[i])});
    if (!run.ended_well)
      fail_by_ending(check, actions_[std::min(run.errors.size(), actions_.size() - 1)], run.result,
                     workspace);
    return run;
  }

 private:
  std::vector<ProbeStep> steps_;
  std::vector<std::string> actions_;
};

void check_kernel(Workspace& workspace, const GpuSurvey& survey, const std::vector<ProbeStep>& library_steps,
                  GpuRun& run) {
  const Stopwatch stopwatch;
  Check check{
      .id = {CheckKind::kernel}, .level = Level::gpu, .summary = "right results on a stream of its own"};
  DeviceJob job(survey);
  for (const ProbeStep& step : library_steps) job.add(step, describe_step(step, workspace));
  job.add({"kernel"}, "the test kernel");
  const ProbeRun probe = job.run(workspace, run.variables, check);
  check.seconds = stopwatch.seconds();
  run.checks.push_back(check);
  run.device.hardware = run.device.hardware && !probe.altered;
  if (!probe.ended_well || survey.is_hosts) return;

  // Only a runtime that has found a device opens all that it needs.
  Mappings mappings;
  mappings.add(probe);
  run.checks.push_back(check_mappings(workspace, mappings, Level::gpu));
}

Check check_code_objects(Workspace& workspace, const GpuSurvey& survey, const GpuRun& run) {
  const Stopwatch stopwatch;
  const TemporaryFolder folder(workspace.prefix().parent_path());
  DeviceJob job(survey);
  size_t count = 0;
  for (const Installation& package : workspace.packages()) {
    for (const PackageFile& file : package.files) {
      if (!file.device_code) continue;
      for (const Content& image : code_objects_for(file.archive_path, file.content, file.elf.get(),
                                                   run.device.target, workspace.config().rules)) {
        const fs::path path = folder.path() / std::to_string(count++);
        OutputFile copy(path);
        copy.append(image);
        copy.commit();
        job.add({"code", path}, "loading the GPU code of " + file.archive_path);
      }
    }
  }
  Check check{
      .id = {CheckKind::device_code}, .level = Level::gpu, .summary = fmt::format("{} loaded", count)};
  if (count > 0) job.run(workspace, run.variables, check);
  check.seconds = stopwatch.seconds();
  return check;
}

GpuRun run_on(const std::string& target, Workspace& workspace, const GpuSpec& spec, const GpuSurvey& survey,
              const std::vector<ProbeStep>& library_steps) {
  std::vector<size_t> devices;
  for (size_t i = 0; i < survey.run->devices.size(); ++i)
    if (survey.run->devices[i].target == target) devices.push_back(i);
  GpuRun run{.device = describe_device(survey.run->devices[devices.front()], spec, *survey.run),
             .variables = showing_only(devices, survey)};
  Check device{.id = {CheckKind::device},
               .level = Level::gpu,
               .summary = fmt::format("{}, {}", target, run.device.runtime_version),
               .seconds = survey.seconds};
  if (const std::string lacking = is_nvidia(spec.name) ? "" : first_uncovered(workspace, target);
      !lacking.empty())
    fail(device, {.message = fmt::format("{} has no code for {}", lacking, target),
                  .help = "compile it for that target"});
  run.checks.push_back(device);
  if (device.outcome != Outcome::passed) return run;

  check_kernel(workspace, survey, library_steps, run);
  // A device that hangs once would only hang again.
  if (!is_nvidia(spec.name) && run.checks.back().outcome != Outcome::timed_out)
    run.checks.push_back(check_code_objects(workspace, survey, run));
  return run;
}

}  // namespace

std::vector<GpuRun> run_gpu_checks(Workspace& workspace, const GpuSpec& spec, const GpuSurvey& survey,
                                   const std::vector<ProbeStep>& library_steps) {
  std::set<std::string> targets;
  if (survey.run && survey.run->ended_well)
    for (const ProbeRun::Device& device : survey.run->devices)
      if (suits(spec, device.target, workspace)) targets.insert(device.target);
  if (targets.empty()) return {explain_absence(workspace, spec, survey)};
  std::vector<GpuRun> runs;
  for (const std::string& target : targets)
    runs.push_back(run_on(target, workspace, spec, survey, library_steps));
  return runs;
}

}  // namespace rockpack
