#include "core/verify/levels.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/dates.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/check/check.h"
#include "core/rocm/gpus.h"
#include "core/verify/dispatch_checks.h"
#include "core/verify/gpu_checks.h"
#include "core/verify/load_checks.h"
#include "core/verify/machine_faults.h"
#include "core/verify/user_tests.h"

namespace rockpack {
namespace {

std::string time_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return replace_all(format_time(now.tv_sec), "Z", fmt::format(".{:06}Z", now.tv_nsec / 1000));
}

class LevelRunner {
 public:
  LevelRunner(const VerifyJob& job, Workspace& workspace)
      : job_(job),
        config_(workspace.config()),
        workspace_(workspace),
        evidence_(new_evidence(job.record, workspace.siblings(), job.level)) {}

  std::vector<Evidence> run() {
    try {
      run_each_level();
    } catch (const std::runtime_error& error) {
      const std::string shortage = shortage_named_in(error.what());
      if (shortage.empty()) throw;
      // What has failed until now still counts.
      const Level level = on_gpu_                    ? Level::gpu
                          : evidence_.checks.empty() ? Level::static_checks
                                                     : Level::load;
      runs_.emplace_back(on_gpu_.value_or(evidence_)).checks.push_back(machine_check(level, shortage));
    }
    return runs_.empty() ? std::vector{evidence_} : runs_;
  }

 private:
  void run_each_level() {
    const std::string absent = absent_dependency();
    if (job_.static_checks) {
      evidence_.checks = *job_.static_checks;
    } else if (absent.empty()) {
      add_checks(check_statically(), evidence_);
    }
    if (!absent.empty()) {
      const Level level = job_.static_checks ? Level::load : Level::static_checks;
      evidence_.checks.push_back({{CheckKind::dependencies}, level, Outcome::not_run, absent});
    }
    if (!absent.empty() || has_to_stop() || job_.level == Level::static_checks) return;

    check_loading();
    if (has_to_stop() || job_.level == Level::load) return;
    check_dispatch();
    if (has_to_stop() || job_.level == Level::dispatch) return;
    for (const GpuSpec& spec : job_.gpus)
      for (const GpuRun& run : run_gpu_checks(workspace_, spec, survey(is_nvidia(spec.name)), loaded_))
        finish_on_gpu(spec, run);
  }

  bool has_to_stop() const {
    return any_failed(evidence_.checks) ||
           std::ranges::count(evidence_.checks, CheckId{CheckKind::machine}, &Check::id) > 0;
  }

  void add_checks(std::vector<Check> checks, Evidence& evidence) const {
    append(evidence.checks, excuse_machine_faults(std::move(checks), workspace_.temporary_folder()));
  }

  // Without such a dependency, every check would blame the package for what this machine lacks.
  std::string absent_dependency() const {
    for (const Dependency& dependency : workspace_.dependencies())
      if (std::ranges::count(workspace_.missing_requirements(), dependency.name) > 0)
        return fmt::format("it needs {}; give --python an environment that has it", dependency.name);
    return "";
  }

  std::vector<Check> check_statically() const {
    StaticSubject subject{.package = &workspace_.package(),
                          .role = job_.record.role,
                          .gpus = job_.record.needs_device_package()
                                      ? std::vector<GpuSpec>()
                                      : parse_gpu_specs(job_.record.gpus, config_.rules),
                          .externals = workspace_.externals(),
                          .search_path = workspace_.search_path(),
                          .archive_problems = workspace_.package().problems};
    for (const Installation& package : workspace_.packages())
      if (&package != subject.package) subject.siblings.push_back(&package);
    return run_static_checks(subject, config_, workspace_.context().environment);
  }

  const GpuSurvey& survey(bool nvidia) {
    if (!surveys_.contains(nvidia)) surveys_[nvidia] = survey_gpus(workspace_, nvidia);
    return surveys_[nvidia];
  }

  // A GPU that the package is not built for must not make it fail to load.
  Variables hiding_unusable_gpus() {
    if (job_.record.needs_device_package()) return {{"HIP_VISIBLE_DEVICES", "-1"}};
    if (job_.gpus.empty() || std::ranges::all_of(job_.gpus, is_nvidia, &GpuSpec::name) || !survey(false).run)
      return {};
    const std::vector<ProbeRun::Device>& devices = survey(false).run->devices;
    std::vector<size_t> usable;
    for (size_t i = 0; i < devices.size(); ++i)
      if (first_uncovered(workspace_, devices[i].target).empty()) usable.push_back(i);
    return showing_only(usable, survey(false));
  }

  void check_loading() {
    const Device none{.level = Level::load, .variables = hiding_unusable_gpus()};
    loaded_ = run_load_checks(workspace_, none.variables);
    add_checks(loaded_.checks, evidence_);
    if (has_to_stop() || job_.tests.empty()) return;

    workspace_.add_for_tests(
        std::ranges::any_of(job_.tests, [](const TestConfig& test) { return test.packages.empty(); }));
    if (std::ranges::any_of(job_.tests, [](const TestConfig& test) { return !test.metrics.empty(); }))
      baselines_ =
          (config_.verify.baseline.empty() ? workspace_.evidence() : EvidenceFolder(config_.verify.baseline))
              .read_at_any_depth();
    run_tests(none, loaded_.checks.front(), evidence_);
  }

  // Where the checks before them did not pass, the tests would only fail for the same reason.
  void run_tests(const Device& device, const Check& before, Evidence& evidence) {
    for (const TestConfig& test : job_.tests) {
      if (test.level != device.level) continue;
      if (test.isolate) note_isolation(evidence);
      Check check = before.outcome == Outcome::passed
                        ? run_user_test(test, workspace_, device, evidence, baselines_)
                        : skipped_test(test, device, before.summary);
      check.definition = test.definition;
      add_checks({check}, evidence);
    }
  }

  void note_isolation(Evidence& evidence) {
    if (isolation_.empty()) isolation_ = find_isolation(workspace_);
    evidence.isolation = isolation_;
  }

  void add_run(const DeviceRun& run, Evidence& evidence) {
    add_checks(run.checks, evidence);
    append(evidence.left_out, run.left_out);
    if (run.was_isolated) note_isolation(evidence);
    // A call that did not run says nothing of whether a test can.
    std::vector<Check> before = run.checks;
    std::erase_if(before, [](const Check& check) {
      return check.id.kind == CheckKind::call && check.outcome == Outcome::not_run;
    });
    run_tests(run.device, std::ranges::max(before, {}, &Check::outcome), evidence);
  }

  void check_dispatch() {
    if (job_.dispatch.empty()) return;
    for (const DeviceRun& run : run_dispatch_checks(workspace_, job_.dispatch, loaded_))
      add_run(run, evidence_);
  }

  void finish_on_gpu(const GpuSpec& spec, const GpuRun& run) {
    Evidence& evidence = on_gpu_.emplace(evidence_);
    evidence.time = time_now();
    evidence.gpu = spec.name;
    evidence.device = run.seen;
    add_run(run, evidence);
    runs_.push_back(evidence);
    on_gpu_.reset();
  }

  const VerifyJob& job_;

  const Config& config_;
  Workspace& workspace_;
  Evidence evidence_;               // What all the runs share.
  std::optional<Evidence> on_gpu_;  // The run that is under way.
  std::vector<Evidence> runs_;

  std::map<bool, GpuSurvey> surveys_;  // By whether it is NVIDIA's.
  LoadReport loaded_;
  std::string isolation_;
  std::vector<Evidence> baselines_;
};

}  // namespace

Evidence new_evidence(const ArtifactRecord& record, Digests siblings, Level level) {
  return {.file = record.file_name(),
          .sha256 = record.archive.sha256,
          .name = record.name,
          .format = record.format,
          .time = time_now(),
          .level = level,
          .siblings = std::move(siblings)};
}

std::vector<Evidence> run_levels(const VerifyJob& job, Workspace& workspace) {
  return LevelRunner(job, workspace).run();
}

}  // namespace rockpack
