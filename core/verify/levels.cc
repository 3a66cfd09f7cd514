#include "core/verify/levels.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/lists.h"
#include "base/text.h"
#include "core/check/check.h"
#include "core/rocm/gpus.h"
#include "core/verify/gpu_checks.h"
#include "core/verify/load_checks.h"
#include "core/verify/user_tests.h"

namespace rockpack {
namespace {

std::string time_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T", gmtime_r(&now.tv_sec, &parts));
  return fmt::format("{}.{:06}Z", text.data(), now.tv_nsec / 1000);
}

class LevelRunner {
 public:
  LevelRunner(const VerifyJob& job, Workspace& workspace)
      : job_(job),
        config_(workspace.config()),
        workspace_(workspace),
        evidence_(new_evidence(job.record, job.level)) {}

  std::vector<Evidence> run() {
    const std::string absent = absent_dependency();
    if (job_.static_checks) {
      evidence_.checks = *job_.static_checks;
    } else if (absent.empty()) {
      evidence_.checks = check_statically();
    }
    if (!absent.empty()) {
      const Level level = job_.static_checks ? Level::load : Level::static_checks;
      evidence_.checks.push_back({{CheckKind::dependencies}, level, Outcome::not_run, absent});
    }
    if (!absent.empty() || any_failed(evidence_.checks) || job_.level == Level::static_checks)
      return {evidence_};

    check_loading();
    if (any_failed(evidence_.checks) || job_.level == Level::load || job_.gpus.empty()) return {evidence_};
    std::vector<Evidence> runs;
    for (const GpuSpec& spec : job_.gpus)
      for (const GpuRun& run : run_gpu_checks(workspace_, spec, survey(is_nvidia(spec.name)), library_steps_))
        runs.push_back(finish_on_gpu(spec, run));
    return runs;
  }

 private:
  // Without such a dependency, every check would blame the package for what this machine lacks.
  std::string absent_dependency() const {
    for (const Dependency& dependency : job_.record.dependencies)
      if (std::ranges::count(workspace_.missing_requirements(), dependency.name) > 0)
        return fmt::format("it needs {}; give --python an environment that has it", dependency.name);
    return "";
  }

  std::vector<Check> check_statically() const {
    StaticSubject subject{.package = &workspace_.package(),
                          .role = job_.record.role,
                          .gpus = parse_gpu_specs(job_.record.gpus, config_.rules),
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
    if (job_.gpus.empty() || std::ranges::all_of(job_.gpus, is_nvidia, &GpuSpec::name) || !survey(false).run)
      return {};
    const std::vector<ProbeRun::Device>& devices = survey(false).run->devices;
    std::vector<size_t> usable;
    for (size_t i = 0; i < devices.size(); ++i)
      if (first_uncovered(workspace_, devices[i].target).empty()) usable.push_back(i);
    return showing_only(usable, survey(false));
  }

  void check_loading() {
    const Variables variables = hiding_unusable_gpus();
    const LoadReport report = run_load_checks(workspace_, variables);
    append(evidence_.checks, report.checks);
    library_steps_ = report.steps;
    if (any_failed(evidence_.checks) || job_.tests.empty()) return;

    workspace_.add_for_tests(
        std::ranges::any_of(job_.tests, [](const TestConfig& test) { return test.packages.empty(); }));
    if (std::ranges::any_of(job_.tests, [](const TestConfig& test) { return !test.metrics.empty(); }))
      baselines_ =
          (config_.verify.baseline.empty() ? workspace_.evidence() : EvidenceFolder(config_.verify.baseline))
              .read_at_any_depth();
    // A test of a package that cannot load here would only fail for the same reason.
    const Check libraries = report.checks.front();
    for (const TestConfig& test : job_.tests) {
      if (test.needs_gpu) continue;
      evidence_.checks.push_back(libraries.outcome == Outcome::passed
                                     ? run_user_test(test, workspace_, variables, evidence_, baselines_)
                                     : skipped_test(test, libraries.summary));
    }
  }

  Evidence finish_on_gpu(const GpuSpec& spec, const GpuRun& run) {
    Evidence evidence = evidence_;
    evidence.time = time_now();
    evidence.gpu = spec.name;
    evidence.device = run.device;
    append(evidence.checks, run.checks);
    const Check worst = *worst_check(evidence, Level::gpu);
    for (const TestConfig& test : job_.tests) {
      if (!test.needs_gpu) continue;
      evidence.checks.push_back(worst.outcome == Outcome::passed
                                    ? run_user_test(test, workspace_, run.variables, evidence, baselines_)
                                    : skipped_test(test, worst.summary));
    }
    return evidence;
  }

  const VerifyJob& job_;

  const Config& config_;
  Workspace& workspace_;
  Evidence evidence_;  // What all the runs share.

  std::map<bool, GpuSurvey> surveys_;  // By whether it is NVIDIA's.
  std::vector<ProbeStep> library_steps_;
  std::vector<Evidence> baselines_;
};

}  // namespace

Evidence new_evidence(const ArtifactRecord& record, Level level) {
  return {.file = record.file_name(),
          .sha256 = record.archive.sha256,
          .name = record.name,
          .format = record.format,
          .time = time_now(),
          .level = level};
}

std::vector<Evidence> run_levels(const VerifyJob& job, Workspace& workspace) {
  return LevelRunner(job, workspace).run();
}

}  // namespace rockpack
