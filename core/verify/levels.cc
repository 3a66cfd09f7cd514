#include "core/verify/levels.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/check/check.h"
#include "core/rocm/libraries.h"
#include "core/verify/gpu_checks.h"
#include "core/verify/load_checks.h"
#include "core/verify/performance.h"
#include "core/verify/test_selection.h"
#include "core/verify/user_tests.h"

namespace rockpack {
namespace {

bool any_failed(const std::vector<Check>& checks) {
  return std::ranges::any_of(checks, is_failure, &Check::outcome);
}

bool needs_hip(const Workspace& workspace) {
  return std::ranges::any_of(workspace.package().files, [](const PackageFile& file) {
    return file.elf && std::ranges::any_of(file.elf->needed, is_hip_runtime);
  });
}

class LevelRunner {
 public:
  LevelRunner(const VerifyJob& job, const std::vector<ArtifactRecord>& dist, const Config& config,
              const Formats& formats)
      : job_(job),
        record_(job.record),
        config_(config),
        workspace_(record_, dist, job.evidence_folder, config, formats),
        evidence_(new_evidence(record_, job.level)) {
    // An archive with no record has only now told its name.
    if (record_.name.empty()) evidence_.name = record_.name = workspace_.package().name;
    tests_ = tests_for(record_, dist, config);
    gpus_ = job.gpus;
    if (!record_.uses_hip && record_.gpus.empty() && !needs_hip(workspace_) &&
        std::ranges::none_of(tests_, &TestConfig::needs_gpu)) {
      gpus_.clear();
    } else if (gpus_.empty()) {
      gpus_.push_back({.name = any_gpu});
    }
  }

  std::vector<Evidence> run() {
    const std::string absent = absent_dependency();
    if (job_.static_checks) {
      evidence_.checks = *job_.static_checks;
    } else if (absent.empty()) {
      evidence_.checks = check_statically();
    }
    if (!absent.empty()) {
      const Level level = job_.static_checks ? Level::load : Level::static_checks;
      evidence_.checks.push_back({"dependencies", level, Outcome::not_run, absent});
    }
    if (!absent.empty() || any_failed(evidence_.checks) || job_.level == Level::static_checks)
      return {evidence_};

    check_loading();
    if (any_failed(evidence_.checks) || job_.level == Level::load || gpus_.empty()) return {evidence_};
    std::vector<Evidence> runs;
    for (const GpuSpec& entry : gpus_)
      for (const GpuRun& run : run_gpu_checks(workspace_, entry, survey(is_nvidia(entry)), library_steps_))
        runs.push_back(finish_on_gpu(entry, run));
    return runs;
  }

 private:
  // Without it, every check would blame the package for what this machine lacks.
  std::string absent_dependency() const {
    for (const Dependency& dependency : record_.dependencies)
      if (std::ranges::count(workspace_.missing_requirements(), dependency.name) > 0)
        return fmt::format("it needs {}; give --python an environment that has it", dependency.name);
    return "";
  }

  std::vector<Check> check_statically() const {
    StaticSubject subject{.package = &workspace_.package(),
                          .role = record_.role,
                          .gpus = parse_gpu_specs(record_.gpus, config_.rules),
                          .externals = workspace_.externals(),
                          .conda_prefixes = workspace_.conda_environments(),
                          .archive_problems = workspace_.package().problems};
    for (const Installation& package : workspace_.packages())
      if (&package != subject.package) subject.siblings.push_back(&package);
    if (workspace_.python() != nullptr) subject.site_packages_folders = workspace_.python()->site_folders;
    return run_static_checks(subject, config_);
  }

  const GpuSurvey& survey(bool nvidia) {
    if (!surveys_.contains(nvidia)) surveys_[nvidia] = survey_gpus(workspace_, nvidia);
    return surveys_[nvidia];
  }

  // A GPU that the package is not built for must not make it fail to load.
  Variables hiding_unusable_gpus() {
    if (gpus_.empty() || std::ranges::all_of(gpus_, is_nvidia) || !survey(false).run) return {};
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
    if (any_failed(evidence_.checks) || tests_.empty()) return;

    workspace_.add_for_tests(
        std::ranges::any_of(tests_, [](const TestConfig& test) { return test.packages.empty(); }));
    if (std::ranges::any_of(tests_, [](const TestConfig& test) { return !test.metrics.empty(); }))
      baselines_ =
          read_baselines(config_.verify.baseline.empty() ? job_.evidence_folder : config_.verify.baseline);
    // A test of a package that cannot load here would only fail for the same reason.
    const Check libraries = report.checks.front();
    for (const TestConfig& test : tests_) {
      if (test.needs_gpu) continue;
      evidence_.checks.push_back(libraries.outcome == Outcome::passed
                                     ? run_user_test(test, workspace_, variables, evidence_, baselines_)
                                     : skipped_test(test, libraries.summary));
    }
  }

  Evidence finish_on_gpu(const GpuSpec& entry, const GpuRun& run) {
    Evidence evidence = evidence_;
    evidence.time = time_now();
    evidence.gpu = entry.name;
    evidence.device = run.device;
    append(evidence.checks, run.checks);
    const Check worst = *worst_check(evidence, Level::gpu);
    for (const TestConfig& test : tests_) {
      if (!test.needs_gpu) continue;
      evidence.checks.push_back(worst.outcome == Outcome::passed
                                    ? run_user_test(test, workspace_, run.variables, evidence, baselines_)
                                    : skipped_test(test, worst.summary));
    }
    return evidence;
  }

  const VerifyJob& job_;
  ArtifactRecord record_;
  const Config& config_;
  Workspace workspace_;
  Evidence evidence_;  // What all the runs share.
  std::vector<TestConfig> tests_;
  std::vector<GpuSpec> gpus_;
  std::map<bool, GpuSurvey> surveys_;  // By whether it is NVIDIA's.
  std::vector<ProbeStep> library_steps_;
  std::vector<Evidence> baselines_;
};

}  // namespace

bool is_failure(Outcome outcome) { return outcome == Outcome::failed || outcome == Outcome::timed_out; }

Evidence new_evidence(const ArtifactRecord& record, Level level) {
  return {.file = fs::path(record.file).filename(),
          .sha256 = record.archive.sha256,
          .name = record.name,
          .format = record.format,
          .time = time_now(),
          .level = level};
}

std::vector<Evidence> run_levels(const VerifyJob& job, const std::vector<ArtifactRecord>& dist,
                                 const Config& config, const Formats& formats) {
  if (job.static_checks && (job.level == Level::static_checks || any_failed(*job.static_checks))) {
    Evidence evidence = new_evidence(job.record, job.level);
    evidence.checks = *job.static_checks;
    return {evidence};
  }
  return LevelRunner(job, dist, config, formats).run();
}

}  // namespace rockpack
