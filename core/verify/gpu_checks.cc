// The gpu level, which runs on a real GPU or an emulator and checks the results that it computes.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/environment/gpu_nodes.h"
#include "core/verify/checks.h"

namespace rockpack {
namespace {

bool suits(const GpuSpec& spec, const std::string& target, const Workspace& workspace) {
  // With no GPU named, one that a sibling has no code for is not tried, rather than failed.
  return is_member(spec, target, workspace.rules()) &&
         (!spec.is_any() || first_uncovered(workspace, target).empty());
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

// The runtime lists no GPU that suits. That fails the package if the driver has such a GPU and this user can
// open it, or if the runtime crashed over an emulator. Otherwise the machine is the reason, and the level is
// not run.
DeviceRun explain_absence(const Workspace& workspace, const GpuSpec& spec, const GpuSurvey& survey,
                          const RunListener& listener) {
  const std::vector<GpuNode> nodes = spec.is_nvidia() ? std::vector<GpuNode>{} : amd_gpu_nodes();
  const GpuNode* node = nullptr;
  for (const GpuNode& each : nodes)
    if (suits(spec, each.target, workspace) && (node == nullptr || !node->obstacle.empty())) node = &each;
  const bool is_open = node != nullptr && node->obstacle.empty();
  const bool sees_none = survey.run && survey.run->devices.empty();
  const bool emulates = !workspace.config().verify.launcher.empty();

  DeviceRun run{listener};
  Check check{.id = {CheckKind::device}, .level = Level::gpu, .log = survey.run ? survey.run->log : ""};
  if (survey.run && !survey.run->ended_well && (is_open || emulates)) {
    fail_by_ending(check, "starting the runtime", *survey.run, workspace);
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
    skip(check, spec.is_any() ? fmt::format("the package has no code for this machine's {}", here)
                              : fmt::format("the GPU here is {}, not {}", here, spec.name));
  } else {
    skip(check, survey.run ? "the runtime finds no device: " + survey.error : survey.error);
  }
  if (check.outcome != Outcome::not_run && is_open) {
    run.seen = {.target = node->target,
                .driver_version = amd_driver_version(),
                .runtime_version = survey.run->runtime_version,
                .hardware = !survey.run->altered};
  }
  run.checks.push_back(check);
  return run;
}

// A run counts as hardware only if a driver has the GPU too, and nothing was preloaded or overridden in the
// probe. Any other run is recorded as emulated.
DeviceEvidence describe_device(const ProbeRun::Device& device, const GpuSpec& spec, const ProbeRun& survey) {
  const auto is_it = [&](const GpuNode& node) {
    // The runtime decides whether to call a gfx1250 "strict", so the driver's name for it may differ.
    return node.obstacle.empty() &&
           replace_all(node.target, "-strict", "") == replace_all(processor_of(device.target), "-strict", "");
  };
  std::string driver;
  if (spec.is_nvidia()) {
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

void check_kernel(Workspace& workspace, const GpuSurvey& survey, const LoadReport& loaded, DeviceRun& run) {
  const Stopwatch stopwatch;
  Check check{
      .id = {CheckKind::kernel}, .level = Level::gpu, .summary = "right results on a stream of its own"};
  DeviceJob job;
  // The dispatch level loads the libraries before the runtime starts. Here they come after it, so that both
  // orders are tried.
  for (const ProbeStep& step : steps_for(run.device.target, loaded.libraries, workspace))
    job.add(step, describe_step(step, workspace));
  if (survey.runtime.verb == "hip") add_loader_step(job, workspace);
  job.add({"kernel"}, "the test kernel");
  const ProbeRun probe = job.run(workspace, run.device, check);
  check.seconds = stopwatch.seconds();
  run.device.is_hardware = run.seen.hardware = run.seen.hardware && !probe.altered;
  run.add(check);
  if (!probe.ended_well || survey.is_from_system) return;

  // The mappings are checked again, since the runtime opens some of its libraries only once it has found a
  // device.
  Mappings mappings;
  mappings.add(probe);
  run.add(check_mappings(workspace, mappings, Level::gpu));
}

Check check_code_objects(Workspace& workspace, const Device& device) {
  const Stopwatch stopwatch;
  const TemporaryFolder folder(workspace.prefix.parent_path());
  DeviceJob job;
  size_t count = 0;
  // No static check reads NVIDIA's code, so its waivers apply here.
  const auto is_waived = [&](const PackageFile& file) {
    return is_nvidia(device.target) &&
           waiver_for_hole({.name = file.archive_path}, device.target, workspace.terms()) != nullptr;
  };
  for (const Installation& package : workspace.installed.packages)
    for (const PackageFile& file : package.files)
      if (!is_waived(file)) count += job.add_code(file, device, folder.path(), workspace.rules());
  Check check = device.new_check({CheckKind::device_code}, fmt::format("{} loaded", count));
  if (count > 0) job.run(workspace, device, check);
  check.seconds = stopwatch.seconds();
  return check;
}

DeviceRun run_on(const std::string& target, Workspace& workspace, const GpuSpec& spec,
                 const GpuSurvey& survey, const LoadReport& loaded, const RunListener& listener) {
  std::vector<size_t> devices;
  for (size_t i = 0; i < survey.run->devices.size(); ++i)
    if (survey.run->devices[i].target == target) devices.push_back(i);
  DeviceRun run{listener,
                {.target = target,
                 .runtime = survey.runtime,
                 .has_system_runtime = survey.is_from_system,
                 .variables = showing_only(devices, survey)},
                describe_device(survey.run->devices[devices.front()], spec, *survey.run)};
  Check device{.id = {CheckKind::device},
               .level = Level::gpu,
               .summary = fmt::format("{}, {}", target, run.seen.runtime_version),
               .seconds = survey.seconds};
  if (const std::string lacking = spec.is_nvidia() ? "" : first_uncovered(workspace, target);
      !lacking.empty())
    fail(device, {.message = fmt::format("{} has no code for {}", lacking, target),
                  .help = "compile it for that target"});
  run.add(device);
  if (device.outcome != Outcome::passed) return run;

  check_kernel(workspace, survey, loaded, run);
  add_device_checks(run, loaded, workspace, [&] { return check_code_objects(workspace, run.device); });
  return run;
}

}  // namespace

void run_gpu_checks(Workspace& workspace, const GpuSpec& spec, const GpuSurvey& survey,
                    const LoadReport& loaded, const RunListener& listener) {
  // If the load level did not run, the runtime cannot be judged either in two cases. If it is the system's,
  // the package may really need another. And if it does not open, it probably lacks what stopped the load
  // level.
  const bool does_not_open = survey.run && !survey.run->errors.empty() && survey.run->errors.front();
  if (const Check& load = loaded.checks.front();
      load.outcome != Outcome::passed && (survey.is_from_system || does_not_open)) {
    return listener.on_end({.listener = listener,
                            .checks = {{{CheckKind::device}, Level::gpu, Outcome::not_run, load.summary}}});
  }
  std::set<std::string> targets;
  if (survey.run && survey.run->ended_well)
    for (const ProbeRun::Device& device : survey.run->devices)
      if (suits(spec, device.target, workspace)) targets.insert(device.target);
  if (targets.empty()) listener.on_end(explain_absence(workspace, spec, survey, listener));
  for (const std::string& target : targets)
    listener.on_end(run_on(target, workspace, spec, survey, loaded, listener));
}

}  // namespace rockpack
