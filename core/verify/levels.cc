#include "core/verify/levels.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/dates.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/check/check.h"
#include "core/verify/checks.h"
#include "core/verify/machine.h"
#include "core/verify/workspace.h"
#include "formats/zstd_stream.h"

namespace rockpack {
namespace {

std::string time_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return replace_all(format_time(now.tv_sec), "Z", fmt::format(".{:06}Z", now.tv_nsec / 1000));
}

class LevelRunner {
 public:
  LevelRunner(const VerifyJob& job, Workspace& workspace, const Manifest& manifest)
      : job_(job), workspace_(workspace), manifest_(manifest), shared_(job.evidence) {
    shared_.siblings = workspace.installed.siblings;
    shared_.waivers = workspace.terms().waiver_names();
  }

  std::vector<Evidence> run() {
    try {
      run_each_level();
    } catch (const std::runtime_error& error) {
      const std::string shortage = shortage_named_in(error.what());
      if (shortage.empty()) throw;
      // The machine has run out of something, such as disk space. The checks so far are kept, so a failure
      // among them still counts, and the placeholder that keep() added is replaced by the real reason.
      Evidence run = unfinished_.value_or(shared_);
      if (unfinished_) run.checks.pop_back();
      run.checks.push_back(
          machine_check(unfinished_ ? unfinished_->checks.back().level : Level::static_checks, shortage));
      finish(run);
    }
    if (runs_.empty()) finish(shared_);
    return runs_;
  }

 private:
  void run_each_level() {
    if (shared_.checks.empty()) shared_.checks = run_static_checks(*workspace_.described);
    if (has_to_stop(Level::static_checks)) return;
    if (const std::string absent = absent_dependency(); !absent.empty())
      return shared_.checks.push_back({{CheckKind::dependencies}, Level::load, Outcome::not_run, absent});
    check_loading();
    if (has_to_stop(Level::load)) return;
    if (!job_.dispatch.empty()) run_dispatch_checks(workspace_, job_.dispatch, loaded_, listener(shared_));
    if (has_to_stop(Level::dispatch)) return;
    for (const GpuSpec& spec : job_.gpus) {
      Evidence asked = shared_;
      asked.gpu = spec;
      keep(asked, {.level = Level::gpu});
      run_gpu_checks(workspace_, spec, survey(spec.is_nvidia()), loaded_, listener(asked));
    }
  }

  bool has_to_stop(Level reached) const { return shared_.level == reached || is_spoilt(); }
  bool is_spoilt() const {
    return any_failed(shared_.checks) ||
           std::ranges::count(shared_.checks, CheckId{CheckKind::machine}, &Check::id) > 0;
  }

  // Stores a run that is still under way, so that its failures survive if a time limit kills the process. A
  // placeholder is added as the last check, with the outcome "not run", so the stored run never passes for
  // the level that it had reached. The file is replaced by the next call, or by finish().
  void keep(Evidence run, const Device& device) {
    run.time = time_now();
    run.checks.push_back(
        device.new_check({CheckKind::machine}, "`verify` was stopped before this level ended"));
    run.checks.back().outcome = Outcome::not_run;
    forget_unfinished(workspace_.evidence.add(unfinished_.emplace(std::move(run))));
  }

  void finish(const Evidence& run) {
    workspace_.evidence.add(runs_.emplace_back(run));
    forget_unfinished({});
  }

  void forget_unfinished(const fs::path& next) {
    if (const fs::path earlier = std::exchange(unfinished_file_, next); !earlier.empty() && earlier != next)
      fs::remove(earlier);
  }

  void add_checks(std::vector<Check> checks, Evidence& evidence) const {
    append(evidence.checks, excuse_machine_faults(std::move(checks), workspace_));
  }

  // Why the load level cannot run for lack of a requirement, or "". Without that requirement, each check
  // would either blame the package for what this machine lacks, or pass with the system's copy of a library.
  std::string absent_dependency() const {
    const SimulatedInstall& described = *workspace_.described;
    for (const Dependency& provider : described.subject.providers)
      if (std::ranges::count(described.dependencies.absent, provider.name) > 0)
        return fmt::format("it needs {}; give --python an environment that has it", provider.name);
    const auto unjudged = std::ranges::find(shared_.checks, Outcome::not_run, &Check::outcome);
    return unjudged == shared_.checks.end() || described.dependencies.absent.empty()
               ? ""
               : unjudged->summary + "; give --python an environment that has it";
  }

  const GpuSurvey& survey(bool nvidia) {
    if (!surveys_.contains(nvidia)) surveys_[nvidia] = survey_gpus(workspace_, nvidia);
    return surveys_[nvidia];
  }

  // The indexes of this machine's GPUs that the package has all of its code for.
  std::vector<size_t> usable_gpus() {
    if (workspace_.described->subject.lacks_device_packages() ||
        std::ranges::all_of(job_.gpus, &GpuSpec::is_nvidia) || !survey(false).run)
      return {};
    const std::vector<ProbeRun::Device>& devices = survey(false).run->devices;
    std::vector<size_t> usable;
    for (size_t i = 0; i < devices.size(); ++i)
      if (has_all_code(workspace_, devices[i].target)) usable.push_back(i);
    return usable;
  }

  // HIP 5 aborts when it sees a GPU that a library has no code for, so such GPUs are hidden from the load
  // level.
  Variables hiding_unusable_gpus() {
    if (workspace_.described->subject.lacks_device_packages()) return {{"HIP_VISIBLE_DEVICES", "-1"}};
    if (std::ranges::all_of(job_.gpus, &GpuSpec::is_nvidia) || !survey(false).run) return {};
    return showing_only(usable_gpus(), survey(false));
  }

  void check_loading() {
    keep(shared_, {.level = Level::load});
    make_runnable(workspace_);
    const Device none{.level = Level::load, .variables = hiding_unusable_gpus()};
    loaded_ = run_load_checks(workspace_, none.variables, !usable_gpus().empty());
    // Comparing the kernels' names took a hundred megabytes, which the next artifact needs for unpacking.
    free_idle_zstd_contexts();
    malloc_trim(0);
    if (loaded_.was_isolated) note_isolation(shared_);
    add_checks(loaded_.checks, shared_);
    if (is_spoilt() || job_.tests.empty()) return;

    keep(shared_, none);
    add_for_tests(workspace_, manifest_, std::ranges::any_of(job_.tests, [](const TestConfig& test) {
                    return test.packages.empty();
                  }));
    const fs::path& baseline = workspace_.config().verify.baseline;
    if (std::ranges::any_of(job_.tests, [](const TestConfig& test) { return !test.metrics.empty(); }))
      baselines_ = (baseline.empty() ? workspace_.evidence : EvidenceFolder(baseline)).read();
    run_tests(none, loaded_.checks.front(), shared_);
  }

  // Runs the tests of the device's level. They are skipped unless `before` has passed, since they would only
  // fail for the same reason.
  void run_tests(const Device& device, const Check& before, Evidence& evidence) {
    for (const TestConfig& test : job_.tests) {
      if (test.level != device.level) continue;
      if (test.isolate) note_isolation(evidence);
      Check check = before.outcome == Outcome::passed
                        ? run_user_test(test, workspace_, device, evidence, baselines_)
                        : skipped_test(test, device, before.summary);
      check.definition = test.definition;
      add_checks({check}, evidence);
      keep(evidence, device);
    }
  }

  void note_isolation(Evidence& evidence) {
    if (isolation_.empty()) isolation_ = find_isolation(workspace_);
    evidence.isolation = isolation_;
  }

  Evidence with_run(Evidence evidence, const DeviceRun& run) const {
    evidence.device = run.seen;
    add_checks(run.checks, evidence);
    append(evidence.left_out, run.left_out);
    return evidence;
  }

  // At the dispatch level, the checks of every target accumulate in `start`. At the gpu level, each GPU gets
  // a run of its own, which begins as a copy of `start`.
  RunListener listener(Evidence& start) {
    const auto on_end = [this, &start](const DeviceRun& run) {
      Evidence evidence = with_run(start, run);
      if (run.was_isolated) note_isolation(evidence);
      // A call or an import that did not run says nothing of whether a test can.
      std::vector<Check> before = run.checks;
      std::erase_if(before, [](const Check& check) {
        const CheckKind kind = check.id.kind;
        return (kind == CheckKind::call || kind == CheckKind::imports || kind == CheckKind::programs) &&
               check.outcome == Outcome::not_run;
      });
      run_tests(run.device, std::ranges::max(before, {}, &Check::outcome), evidence);
      if (run.device.level == Level::dispatch) {
        start = evidence;
      } else {
        evidence.time = time_now();
        finish(evidence);
      }
    };
    return {[this, &start](const DeviceRun& run) { keep(with_run(start, run), run.device); }, on_end};
  }

  const VerifyJob& job_;
  Workspace& workspace_;
  const Manifest& manifest_;
  Evidence shared_;  // What all the runs have in common: the levels that need no GPU.
  std::optional<Evidence> unfinished_;
  fs::path unfinished_file_;
  std::vector<Evidence> runs_;
  std::map<bool, GpuSurvey> surveys_;  // By whether it is NVIDIA's.
  LoadReport loaded_;
  std::string isolation_;
  std::vector<Evidence> baselines_;
};

}  // namespace

Evidence new_evidence(const Manifest& manifest, ArtifactId id, Level level) {
  const ArtifactRecord& record = manifest[id];
  return {.file = record.file_name(),
          .sha256 = record.archive.sha256,
          .name = record.name,
          .format = record.format,
          .time = time_now(),
          .level = level,
          .siblings = manifest.sibling_digests(id),
          .waivers = record.terms ? record.terms->waiver_names() : std::vector<std::string>()};
}

std::vector<Evidence> run_levels(const VerifyJob& job, Workspace& workspace, const Manifest& manifest) {
  return LevelRunner(job, workspace, manifest).run();
}

}  // namespace rockpack
