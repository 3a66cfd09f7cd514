// The dispatch level. For each target it starts the package's own ROCm over the stand-in GPU, loads its
// device code and calls its libraries. Only the kernel driver is pretended. A pass shows that each kernel was
// found, loaded and queued, and says nothing about its results, so it never replaces a run on a GPU.
#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/libraries.h"
#include "core/rocm/target_files.h"
#include "core/verify/checks.h"
#include "core/verify/gpu_survey.h"
#include "core/verify/stand_in.h"
#include "core/verify/workspace.h"

namespace rockpack {
namespace {

class Dispatcher {
 public:
  Dispatcher(Workspace& workspace, const LoadReport& loaded)
      : workspace_(workspace),
        rules_(workspace.rules()),
        loaded_(loaded),
        hip_(find_runtime(workspace, false)) {
    if (loaded.checks.front().outcome != Outcome::passed) {
      obstacle_ = loaded.checks.front().summary;
    } else if (!fs::exists(stand_in_path())) {
      obstacle_ =
          fmt::format("the stand-in GPU is not at {}; install rockpack whole", stand_in_path().string());
    } else {
      obstacle_ = hip_.error;
    }
    if (obstacle_.empty()) reach_ = reach_of_calls(workspace, hip_.runtime.subject, Level::dispatch);
  }

  // Picks the target for a package that names no GPU: the first that the package has code for and that its
  // runtime knows.
  std::string choose_target(const GpuSpec& any) {
    std::vector<std::string> targets = rocm_layout().common_gpus;
    append(targets, any.targets);
    for (const GpuRule& gpu : rules_.gpus)
      if (gpu.covers.empty()) add_once(targets, gpu.name);
    std::erase_if(targets, [&](const std::string& target) {
      return !is_member(any, target, rules_) || !first_uncovered(workspace_, target).empty();
    });
    if (targets.empty()) return rocm_layout().common_gpus.front();
    // Prefer a target with no hole at all, since a library with an excused hole would not be tried.
    std::ranges::stable_partition(
        targets, [&](const std::string& target) { return has_all_code(workspace_, target); });
    const auto is_known = [&](const std::string& target) {
      return obstacle_.empty() && survey(target).sees_it;
    };
    const bool starts =
        obstacle_.empty() && (is_known(targets.front()) || is_known(rocm_layout().common_gpus.front()));
    const auto known = starts ? std::ranges::find_if(targets, is_known) : targets.end();
    return known == targets.end() ? targets.front() : *known;
  }

  void run(const std::string& target, const RunListener& listener) {
    const PassTimer timer(workspace_.context.reporter, "dispatch " + target);
    const Stopwatch stopwatch;
    DeviceRun run{.listener = listener, .device = device_for(target)};
    Check start = run.device.new_check({CheckKind::start}, "");
    if (!obstacle_.empty()) {
      skip(start, obstacle_);
    } else if (const std::string hole = first_uncovered(workspace_, target); !hole.empty()) {
      skip(start, fmt::format("{} has no code for {}", hole, target));
    } else if (const std::string whole = stand_in_target(target, rules_);
               !first_uncovered(workspace_, whole).empty()) {
      skip(start, fmt::format(
                      "{} has no code for the usual {}; if it is for another, name those features with --gpu",
                      first_uncovered(workspace_, whole), whole));
    } else {
      run.was_isolated = true;
      check_start(run.device, start);
    }
    start.seconds = stopwatch.seconds();
    run.add(start);
    if (start.outcome == Outcome::passed)
      add_device_checks(run, loaded_, workspace_, [&] { return check_code(run.device); });
    listener.on_end(run);
  }

 private:
  // What happened when HIP, by itself, was asked to list its devices over the stand-in.
  struct Survey {
    ProbeRun run;
    bool has_started = false;  // The runtime got as far as talking to the stand-in.
    bool sees_it = false;
    std::vector<std::string> lacks;
    std::string excuse;
  };

  Device device_for(const std::string& target) {
    if (obstacle_.empty() && !stand_ins_.contains(target))
      stand_ins_[target] = start_stand_in({target}, workspace_);
    return {.level = Level::dispatch,
            .target = target,
            .runtime = hip_.runtime,
            .has_system_runtime = hip_.is_from_system,
            .enclosure = {reach_, stand_ins_[target]}};
  }

  const Survey& survey(const std::string& target) {
    const auto [found, is_new] = surveys_.try_emplace(target);
    Survey& survey = found->second;
    if (!is_new) return survey;
    Enclosure enclosure = device_for(target).enclosure;
    const StandInLog log(workspace_.scratch_path("stand-in.log"));
    log.add_to(enclosure.variables);
    survey.run = run_probe(workspace_, Prober::probe, {hip_.runtime, {"devices"}}, {}, enclosure);
    survey.has_started = log.has_started();
    survey.sees_it = survey.has_started && survey.run.ended_well && !survey.run.devices.empty();
    survey.lacks = log.lacks();
    survey.excuse = survey.run.unfit.empty() ? log.excuse({}) : workspace_.without_prefix(survey.run.unfit);
    return survey;
  }

  // Decides whose fault it is that HIP did not list the stand-in GPU.
  void explain_absence(const std::string& target, Check& check) {
    const Survey& seen = survey(target);
    const auto error =
        std::ranges::find_if(seen.run.errors, [](const auto& each) { return each.has_value(); });
    const bool has_loaded = !seen.run.errors.empty() && error != seen.run.errors.begin();
    const auto is_known = [&](const std::string& other) { return survey(other).sees_it; };
    const std::vector<std::string>& common = rocm_layout().common_gpus;
    check.command = {probe_path().filename(), "--hip",
                     replace_all(hip_.runtime.subject, (workspace_.prefix / "").string(), ""), "--select",
                     "0"};
    // If the runtime sees one of the common GPUs, it works, and merely does not know this target. That is
    // asked even after a crash, since an HSA runtime may abort on a GPU that it does not know.
    if (const auto known =
            seen.has_started && seen.excuse.empty() ? std::ranges::find_if(common, is_known) : common.end();
        known != common.end()) {
      skip(check, fmt::format("{} does not know {}, and would find no such GPU",
                              survey(*known).run.runtime_version, processor_of(target)));
    } else if (!seen.excuse.empty()) {
      skip(check, seen.excuse);
    } else if (has_loaded && !seen.has_started) {
      skip(check, "this HIP does not start through the stand-in GPU");
    } else if (!is_installed(hip_.runtime.subject, workspace_)) {
      skip(check, "the package has no HIP, and this machine's does not start");
    } else if (!seen.run.ended_well) {
      fail_by_ending(check, "starting the runtime", seen.run, workspace_);
    } else {
      fail(check,
           {.message = "the runtime finds no device" +
                       (error == seen.run.errors.end() ? "" : ": " + workspace_.without_prefix(**error)),
            .notes = {"the runtime is " + workspace_.without_prefix(hip_.runtime.subject)},
            .help = "this is how HIP behaves without a comgr that works; AMD_LOG_LEVEL=4 makes it say more "
                    "in the log"});
    }
  }

  void check_start(Device& device, Check& check) {
    const Survey& seen = survey(device.target);
    check.log = seen.run.log;
    if (!seen.sees_it) return explain_absence(device.target, check);
    check.summary = seen.run.runtime_version + " launched a kernel, and nothing was executed";
    device.harmless_lacks = seen.lacks;
    DeviceJob job;
    job.begin_with(steps_for(device.target, loaded_.libraries, workspace_), Prober::probe, workspace_);
    add_loader_step(job, workspace_);
    job.add({"kernel"}, "the test kernel");
    Device first = device;
    first.enclosure.variables["HOME"] = device.first_home = new_home(workspace_);
    job.run(workspace_, first, check);
    if (is_failure(check.outcome))
      skip_for_foreign_hole(check, dynamic_files(workspace_.package(), workspace_), device, workspace_);
  }

  // Has HIP load the package's code objects for this target. ROCm's libraries have gigabytes of them, which
  // the static level has already read. So one that has a library call is left to that call, and of any other
  // only the first code object is loaded.
  Check check_code(const Device& device) {
    const Stopwatch stopwatch;
    const TemporaryFolder folder(workspace_.prefix.parent_path());
    DeviceJob job;
    size_t count = 0;
    for (const PackageFile& file : workspace_.package().files) {
      if (!file.has_device_code()) continue;
      const auto is_its_data = [&](const LibraryRule& rule) {
        return rule.rocm && is_data_of(rule, file.install_path);
      };
      if (std::ranges::any_of(rules_.libraries, is_its_data)) continue;
      const std::string name = unhashed_name(file_name_of(file.install_path));
      const auto is_its_call = [&](const RocmLayout::Call& call) { return name.starts_with(call.library); };
      if (std::ranges::any_of(rocm_layout().calls, is_its_call)) continue;
      const bool is_rocms = is_rocm_library(name, rules_);
      count += job.add_code(file, device, folder.path(), rules_, is_rocms ? 1 : SIZE_MAX);
    }
    Check check = device.new_check({CheckKind::code_loads}, fmt::format("{} loaded", count));
    if (count > 0) job.run(workspace_, device, check);
    check.seconds = stopwatch.seconds();
    return check;
  }

  Workspace& workspace_;
  const Rules& rules_;
  const LoadReport& loaded_;
  const GpuSurvey hip_;
  std::string obstacle_;  // Why the level cannot run at all.
  Reach reach_;
  std::map<std::string, Variables> stand_ins_;
  std::map<std::string, Survey> surveys_;
};

}  // namespace

void run_dispatch_checks(Workspace& workspace, const std::vector<GpuSpec>& specs, const LoadReport& loaded,
                         const RunListener& listener) {
  Dispatcher dispatcher(workspace, loaded);
  std::vector<std::string> targets;
  for (const GpuSpec& spec : specs)
    for (const std::string& target :
         spec.is_any() ? std::vector{dispatcher.choose_target(spec)} : spec.targets)
      add_once(targets, target);
  for (const std::string& target : targets) dispatcher.run(target, listener);
}

}  // namespace rockpack
