#include "core/verify/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <future>
#include <shared_mutex>

#include "base/digest.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/rocm/splitting.h"
#include "core/verify/gpu_survey.h"
#include "core/verify/levels.h"
#include "core/verify/machine.h"
#include "core/verify/workspace.h"

namespace rockpack {

// Whether the check makes `verify` exit with "not run". It does if this machine was at fault, or if a level
// was asked for and the check did not run. With `--level gpu`, the built-in dispatch checks are exempt, since
// a real GPU run does not depend on the stand-in.
bool is_missed(const Check& check, std::optional<Level> asked) {
  const bool is_optional =
      check.level == Level::dispatch && asked == Level::gpu && check.id.kind != CheckKind::test;
  return check.id.kind == CheckKind::machine || (asked && check.outcome == Outcome::not_run && !is_optional);
}

namespace {

ExitCode exit_code_of(const std::vector<Evidence>& runs, const Config& config) {
  ExitCode code = ExitCode::done;
  for (const Evidence& run : runs) {
    for (const Check& check : run.checks) {
      if (is_failure(check.outcome)) return ExitCode::check_failed;
      if (is_missed(check, config.verify.level)) code = ExitCode::not_run;
    }
  }
  return code;
}

// A family has a device package for each member, but a runner has only one of those GPUs. So it is no fault
// that the other members find no GPU. A family counts as missed only if none of its members found one.
class FamilyRuns {
 public:
  // Returns the runs for working out the exit code. Those that found no GPU lose their gpu level.
  std::vector<Evidence> add(const ArtifactRecord& record, std::vector<Evidence> runs) {
    if (record.family.empty()) return runs;
    const Key key{record.root / record.sibling_files.at(0), record.family};
    for (Evidence& run : runs) {
      if (!run.device.target.empty()) reached_.insert(key);
      const auto is_absence = [](const Check& check) {
        return check.id.kind == CheckKind::device && check.outcome == Outcome::not_run;
      };
      if (std::ranges::none_of(run.checks, is_absence)) continue;
      missed_.insert(key);
      std::erase_if(run.checks, [](const Check& check) { return check.level == Level::gpu; });
    }
    return runs;
  }

  bool has_missed_any() const { return !std::ranges::includes(reached_, missed_); }

 private:
  using Key = std::pair<fs::path, std::string>;  // The host package and the family.

  std::set<Key> reached_;
  std::set<Key> missed_;
};

// Completes the made-up record of an archive outside a dist, whose name and facts are known only once it is
// installed. Outside its dist, only a host package's static and load checks can run, and a device package
// cannot be verified at all, since each needs the other.
void complete_record(ArtifactRecord& record, const Workspace& workspace) {
  const Package& package = workspace.package();
  const bool is_device_package = has_code_file(package);
  const bool is_host = !split_build_of(package).empty();
  if (is_device_package ||
      (is_host && (!record.gpus.empty() || workspace.config().verify.level > Level::load))) {
    throw Error(Diagnostic{.message = fmt::format(
                               "{} was not verified: it is a {}", archive_path(record).string(),
                               is_device_package ? "device package, and its host package is not with it"
                                                 : "host package, and its device packages are not with it"),
                           .help = "verify the dist that has them all"},
                ExitCode::not_run);
  }
  record.name = package.name;
  if (!is_host) record.facts = workspace.described->facts;
}

// The GPUs for the dispatch level: all the required ones or, if some were asked for, the required ones among
// those. A package that names no GPU is tried on whichever were asked for.
std::vector<GpuSpec> choose_dispatch(const ArtifactRecord& record, const ArtifactRuns& required,
                                     const std::vector<GpuSpec>& asked, const Rules& rules) {
  if (required.dispatch.empty()) return {};
  const bool names_none = record.gpus.empty() && !asked.empty();
  std::vector<GpuSpec> specs = names_none ? asked : required.dispatch;
  std::erase_if(specs, [](const GpuSpec& spec) { return spec.is_nvidia(); });
  if (names_none || asked.empty()) return specs;
  // The required specs are filtered, rather than replaced by those that were asked for. So each target keeps
  // the features that it was built with, by which the gate knows it.
  for (GpuSpec& spec : specs) {
    std::erase_if(spec.targets, [&](const std::string& target) {
      return std::ranges::none_of(asked, [&](const GpuSpec& each) { return is_member(each, target, rules); });
    });
  }
  std::erase_if(specs, [](const GpuSpec& spec) { return spec.targets.empty(); });
  return specs;
}

// The tests that can run. A record remembers the tests that its package was built with, but not their
// commands, so one that this job's config lacks is dropped with a warning.
std::vector<TestConfig> configured_tests(std::vector<TestConfig> tests, const Evidence& run,
                                         Reporter& reporter) {
  std::erase_if(tests, [&](const TestConfig& test) {
    if (test.is_promised && test.level <= run.level) {
      reporter.warning(
          {.message = fmt::format("{} was built with the test '{}', which this job's config lacks", run.file,
                                  test.name),
           .help = "it cannot be published without that test; name the build's config with --config"});
    }
    return test.is_promised;
  });
  return tests;
}

// Verifies several artifacts at a time, and reports them in their order.
class Verifier {
 public:
  Verifier(const Manifest& manifest, const RequiredRuns& required, const VerifyRequest& request,
           const VerifyContext& context)
      : manifest_(manifest),
        required_(required),
        request_(request),
        context_(context),
        config_(context.config),
        asked_(parse_gpu_specs(request.gpus, config_.rules)),
        archives_(manifest, request.hashed, context.formats, context.cache, context.reporter),
        summary_(context.reporter, config_.verify.level) {}

  VerifyResult run() {
    const bool any_build_failed = choose_jobs();
    for (const Job& job : jobs_) archives_.expect(job.id);
    const auto work = [&](size_t i) { work_on(jobs_[i]); };
    if (const size_t lanes = lane_count(); lanes > 1) {
      for_on_own_threads(jobs_.size(), lanes, work);
    } else {
      for (size_t i = 0; i < jobs_.size(); ++i) work(i);
    }
    if (config_.verify.level && families_.has_missed_any())
      result_.code = more_severe(result_.code, ExitCode::not_run);
    if (any_build_failed && result_.evidence.empty()) result_.code = ExitCode::check_failed;
    return result_;
  }

 private:
  struct Job {
    ArtifactId id{};
    const Job* host = nullptr;   // The job of its host package, if that is verified too.
    std::vector<Evidence> runs;  // Empty if its archives cannot be installed, or its host package has failed.
    bool is_done = false;
    std::promise<bool> verdict;
    std::shared_future<bool> is_faulty = verdict.get_future();
  };

  // Returns whether any of the artifacts was left out because its last build failed.
  bool choose_jobs() {
    bool any_is_for_asked = asked_.empty();
    bool any_build_failed = false;
    std::vector<ArtifactId> chosen;
    for (const ArtifactId id : request_.artifacts) {
      const ArtifactRecord& record = manifest_[id];
      if (!choose_gpus(record, required_[id].gpus, asked_, config_)) {
        context_.reporter.detail(fmt::format("{}: skipped, since it is built for {}", record.dist_path(),
                                             join(record.gpus, ", ")));
        continue;
      }
      any_is_for_asked = true;
      if (record.has_file()) {
        chosen.push_back(id);
        continue;
      }
      context_.reporter.status(fmt::format("{}: its last build failed, and left nothing new to verify: {}",
                                           record.name, record.failure.text));
      any_build_failed = true;
    }
    if (!any_is_for_asked) {
      throw Error(
          Diagnostic{.message = fmt::format("no package here is built for {}", join(request_.gpus, ", ")),
                     .help = "`rockpack status` lists the GPUs of each"},
          ExitCode::check_failed);
    }
    add_jobs(chosen);
    return any_build_failed;
  }

  // Each host package is followed at once by its device packages, so that only a few lie unpacked at a time.
  void add_jobs(const std::vector<ArtifactId>& chosen) {
    const std::set<ArtifactId> all(chosen.begin(), chosen.end());
    std::map<ArtifactId, std::vector<ArtifactId>> by_host;
    std::vector<ArtifactId> others;
    for (const ArtifactId id : chosen) {
      const auto host = has_host(manifest_[id].split_role) ? manifest_.host_of(id) : std::nullopt;
      (host && all.contains(*host) ? by_host[*host] : others).push_back(id);
    }
    for (const ArtifactId id : others) {
      const Job& first = jobs_.emplace_back(Job{.id = id});
      for (const ArtifactId device : by_host[id]) jobs_.push_back({.id = device, .host = &first});
    }
  }

  // How many artifacts to verify at a time. It is one if a GPU, a launcher or the user's tests are involved,
  // since each may count on having the machine to itself.
  size_t lane_count() const {
    constexpr size_t most_lanes = 4;
    const bool may_use_gpu = config_.verify.level.value_or(Level::gpu) > Level::static_checks &&
                             (may_have_gpu(config_, false) || may_have_gpu(config_, true));
    const auto has_tests = [&](const Job& job) { return !required_[job.id].tests.empty(); };
    if (may_use_gpu || !config_.verify.tests.empty() || std::ranges::any_of(jobs_, has_tests)) return 1;
    // A lane spends part of its time waiting for a host package's verdict or for a process, so there is one
    // more lane than there are cores.
    return job_count() == 1 ? 1 : std::min({size_t{job_count()} + 1, most_lanes, jobs_.size()});
  }

  void work_on(Job& job) {
    try {
      job.runs = verify_artifact(job);
    } catch (...) {
      job.verdict.set_exception(std::current_exception());
      throw;
    }
    job.verdict.set_value(find_package_fault(job.runs) != nullptr);
    archives_.release(job.id);
    const std::lock_guard lock(reporting_);
    job.is_done = true;
    while (reported_ < jobs_.size() && jobs_[reported_].is_done) settle(jobs_[reported_++]);
  }

  // Stores its runs and returns them.
  std::vector<Evidence> verify_artifact(const Job& job) {
    ArtifactRecord record = manifest_[job.id];
    const EvidenceFolder folder = request_.evidence_for(record);
    Evidence run = new_evidence(manifest_, job.id, config_.verify.level.value_or(Level::gpu));
    if (const auto made = request_.static_checks.find(run.sha256); made != request_.static_checks.end())
      run.checks = made->second;
    const auto ending_with = [&](const std::vector<Check>& last) {
      append(run.checks, last);
      folder.add(run);
      return std::vector{run};
    };
    if (!run.checks.empty() && run.level == Level::static_checks) return ending_with({});
    if (!run.checks.empty() && !context_.formats.named(record.format).info().can_install)
      return ending_with({{{CheckKind::install},
                           Level::load,
                           Outcome::not_run,
                           fmt::format("the {} format cannot install", record.format)}});
    // Do not wait for the host package's verdict yet. The device package can be installed in the meantime.
    const bool host_is_known = job.host != nullptr && job.host->is_faulty.wait_for(std::chrono::seconds(0)) ==
                                                          std::future_status::ready;
    if (host_is_known && host_has_failed(job)) return {};

    try {
      Workspace workspace{context_, folder, /*reuses_calls=*/!record.is_broken()};
      std::shared_lock unmoved(archive_places_);
      if (record.is_in_dist && !archives_.can_install(job.id)) return {};
      install_and_describe(workspace, archives_, job.id);
      unmoved.unlock();
      if (host_has_failed(job)) return {};
      ArtifactRuns required = required_[job.id];
      if (!record.is_in_dist) {
        complete_record(record, workspace);
        required = required_runs(Manifest({record}), config_)[{}];
        run.name = record.name;
      }
      return run_levels({.evidence = run,
                         .gpus = choose_gpus(record, required.gpus, asked_, config_).value(),
                         .dispatch = choose_dispatch(record, required, asked_, workspace.rules()),
                         .tests = configured_tests(required.tests, run, context_.reporter)},
                        workspace, manifest_);
    } catch (const std::runtime_error& error) {
      const std::string shortage = shortage_named_in(error.what());
      if (shortage.empty()) throw;
      context_.reporter.detail(error.what());
      return ending_with({machine_check(run.checks.empty() ? Level::static_checks : Level::load, shortage)});
    }
  }

  static bool host_has_failed(const Job& job) { return job.host != nullptr && job.host->is_faulty.get(); }

  // Reports the runs, and moves the archive to broken/ or back.
  void settle(const Job& job) {
    const ArtifactRecord& record = manifest_[job.id];
    const std::vector<Evidence>& runs = job.runs;
    if (runs.empty()) {
      if (host_has_failed(job))
        context_.reporter.status(record.file_name() + ": not verified, since its host package has failed");
      result_.code = ExitCode::check_failed;
      return;
    }
    summary_.report(runs, request_.evidence_for(record).path(),
                    request_.static_checks.contains(record.archive.sha256));
    result_.add({.evidence = runs, .code = exit_code_of(families_.add(record, runs), config_)});
    if (record.is_in_dist && (job.is_faulty.get() || record.is_broken())) {
      const std::lock_guard moving(archive_places_);
      if (Dist(record.root, context_.formats, context_.reporter).apply_runs(record, runs))
        result_.code = ExitCode::check_failed;
    }
    // The command line names the archive's path, so it is printed only after any move to broken/. All the
    // runs have the same dispatch checks, so the first will do.
    for (const Check& check : runs.front().checks)
      if (check.level == Level::dispatch && is_failure(check.outcome) && !check.command.empty() &&
          summary_.has_shown(runs.front(), check))
        context_.reporter.status(
            fmt::format("to repeat {}:\n  {}", check.name(), line_that_repeats(check, record, config_)));
  }

  const Manifest& manifest_;
  const RequiredRuns& required_;
  const VerifyRequest& request_;
  const VerifyContext& context_;
  const Config& config_;
  const std::vector<GpuSpec> asked_;
  Archives archives_;
  std::deque<Job> jobs_;
  std::shared_mutex archive_places_;  // No archive moves while another is being installed.

  std::mutex reporting_;  // It guards the members below.
  size_t reported_ = 0;
  FamilyRuns families_;
  RunReporter summary_;
  VerifyResult result_;
};

}  // namespace

void VerifyResult::add(const VerifyResult& more) {
  append(evidence, more.evidence);
  code = more_severe(code, more.code);
}

std::optional<std::vector<GpuSpec>> choose_gpus(const ArtifactRecord& record,
                                                const std::vector<GpuSpec>& required,
                                                const std::vector<GpuSpec>& asked, const Config& config) {
  if (asked.empty()) return required;
  if (record.gpus.empty()) return required.empty() ? required : asked;
  const Rules& rules = terms_of(record, config).rules;
  std::vector<GpuSpec> chosen;
  const std::vector<GpuSpec> built_for = parse_gpu_specs(record.gpus, rules);
  for (GpuSpec spec : asked) {
    std::erase_if(spec.targets, [&](const std::string& target) {
      return std::ranges::none_of(built_for,
                                  [&](const GpuSpec& built) { return is_member(built, target, rules); });
    });
    if (!spec.targets.empty()) chosen.push_back(spec);
  }
  if (chosen.empty()) return std::nullopt;
  return needs_device_package(record.split_role) ? std::vector<GpuSpec>() : chosen;
}

VerifyResult verify(const Manifest& manifest, const RequiredRuns& required, const VerifyRequest& request,
                    const VerifyContext& context) {
  const PassTimer timer(context.reporter, "verify");
  return Verifier(manifest, required, request, context).run();
}

ArtifactRecord record_for_archive(const fs::path& archive, const std::vector<GpuSpec>& gpus,
                                  const Formats& formats) {
  const fs::path path = fs::absolute(archive);
  ArtifactRecord record{.root = path.parent_path(),
                        .is_in_dist = false,
                        .format = formats.for_archive(path).info().name,
                        .file = path.filename(),
                        .archive = {.sha256 = to_hex(sha256(Content::of_file(path)))}};
  for (const GpuSpec& spec : gpus) record.gpus.push_back(spec.name);
  return record;
}

}  // namespace rockpack
