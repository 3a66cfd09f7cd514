#include "core/verify/verify.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/rocm/libraries.h"
#include "core/rocm/splitting.h"
#include "core/verify/levels.h"
#include "core/verify/machine_faults.h"
#include "core/verify/run_summary.h"

namespace rockpack {
namespace {

// Whether the archives that a run would install are there, and are the ones that were built.
class ArchiveCheck {
 public:
  ArchiveCheck(const Manifest& manifest, Reporter& reporter)
      : manifest_(manifest), reporter_(reporter), is_intact_(manifest.size()) {}

  bool can_install(ArtifactId id) {
    return is_intact(id) &&
           std::ranges::all_of(manifest_.all_siblings(id), [&](ArtifactId each) { return is_intact(each); });
  }

 private:
  // Many packages share a sibling, so each is read and reported once.
  bool is_intact(ArtifactId id) {
    if (!is_intact_[id]) {
      const std::optional<Diagnostic> problem = find_problem(id);
      if (problem) reporter_.diagnostic(*problem);
      is_intact_[id] = !problem;
    }
    return *is_intact_[id];
  }

  std::optional<Diagnostic> find_problem(ArtifactId id) const {
    const ArtifactRecord& record = manifest_[id];
    const std::string path = archive_path(record);
    const std::string copy_it = "copy the whole dist, or build it again";
    if (!fs::exists(path))
      return Diagnostic{.message = path + " is in the manifest, but not in the dist", .help = copy_it};
    if (to_hex(sha256(Content::of_file(path))) != record.archive.sha256) {
      return Diagnostic{.message = path + " has changed since it was built",
                        .notes = {"the manifest gives its SHA-256 as " + record.archive.sha256},
                        .help = "build it again"};
    }
    const std::vector<std::string> missing = manifest_.missing_siblings(id);
    if (missing.empty()) return std::nullopt;
    return Diagnostic{
        .message = fmt::format("{} needs {}, which is not in the dist", record.file, missing.front()),
        .help = copy_it};
  }

  const Manifest& manifest_;
  Reporter& reporter_;
  IdTable<ArtifactId, std::optional<bool>> is_intact_;
};

// A check that did not run counts only if its level was asked for, or this machine was at fault. A GPU run
// does not wait on the stand-in.
bool is_missed(const Check& check, std::optional<Level> asked) {
  const bool is_optional =
      check.level == Level::dispatch && asked == Level::gpu && check.id.kind != CheckKind::test;
  return check.id.kind == CheckKind::machine || (asked && check.outcome == Outcome::not_run && !is_optional);
}

VerifyResult result_of(const std::vector<Evidence>& runs, const Config& config) {
  VerifyResult result{.evidence = runs};
  for (const Evidence& run : runs) {
    if (any_failed(run.checks)) result.code = ExitCode::check_failed;
    if (std::ranges::any_of(run.checks,
                            [&](const Check& check) { return is_missed(check, config.verify.level); }))
      result.code = more_severe(result.code, ExitCode::not_run);
  }
  return result;
}

// A runner has one member of a family, so the device packages of the others miss nothing by finding no GPU.
class FamilyRuns {
 public:
  // The runs, less those checks.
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
  using Key = std::pair<fs::path, std::string>;  // The host and the family.

  std::set<Key> reached_;
  std::set<Key> missed_;
};

// Only a dist has both a host and its device packages.
void refuse_part_of_split(const Package& package, const fs::path& archive, const Config& config,
                          bool names_gpus) {
  const bool is_device_package = has_code_file(package);
  const bool asks_for_kernels = names_gpus || config.verify.level > Level::load;
  if (!is_device_package && (split_build_of(package).empty() || !asks_for_kernels)) return;
  throw Error(
      Diagnostic{.message = fmt::format("{} was not verified: it is a {}", archive.string(),
                                        is_device_package ? "device package, and its host is not with it"
                                                          : "host, and its device packages are not with it"),
                 .help = "verify the dist that has them all"},
      ExitCode::not_run);
}

// Takes the static checks that were made on the plan. They are all that a format with no installer can have.
void reuse_static_checks(VerifyJob& job, const VerifyRequest& request, const Formats& formats) {
  const auto made = request.static_checks.find(job.record.archive.sha256);
  if (made == request.static_checks.end()) return;
  job.static_checks = made->second;
  if (job.level == Level::static_checks || formats.named(job.record.format).info().can_install) return;
  job.static_checks->push_back({{CheckKind::install},
                                Level::load,
                                Outcome::not_run,
                                fmt::format("the {} format cannot install", job.record.format)});
  job.level = Level::static_checks;
}

// Asked for no GPU, a run tries all that are required; asked for some, those of them that are.
std::vector<GpuSpec> choose_dispatch(const ArtifactRecord& record, const ArtifactRuns& required,
                                     const std::vector<GpuSpec>& asked, const Rules& rules) {
  if (required.dispatch.empty()) return {};
  const bool names_none = record.gpus.empty() && !asked.empty();
  std::vector<GpuSpec> specs =
      names_none ? asked : choose_gpus(record, {.gpus = required.dispatch}, {}, rules).value();
  std::erase_if(specs, [](const GpuSpec& spec) { return is_nvidia(spec.name); });
  if (names_none || asked.empty()) return specs;
  // The targets keep the features that they were built with, by which the gate knows them.
  for (GpuSpec& spec : specs) {
    std::erase_if(spec.targets, [&](const std::string& target) {
      return std::ranges::none_of(asked, [&](const GpuSpec& each) { return is_member(each, target, rules); });
    });
  }
  std::erase_if(specs, [](const GpuSpec& spec) { return spec.targets.empty(); });
  return specs;
}

// None if its archives are not fit to install.
std::vector<Evidence> run_job(const VerifyJob& job, const Manifest& manifest, ArtifactId id,
                              ArchiveCheck& archives, const VerifyContext& context) {
  Evidence evidence = new_evidence(job.record, manifest.sibling_digests(id), job.level);
  evidence.checks = job.static_checks.value_or(std::vector<Check>());
  if (job.static_checks && job.level == Level::static_checks) return {evidence};
  if (!archives.can_install(id)) return {};
  try {
    Workspace workspace(manifest, id, evidence_folder(job.record), context);
    return run_levels(job, workspace);
  } catch (const std::runtime_error& error) {
    const std::string shortage = shortage_named_in(error.what());
    if (shortage.empty()) throw;
    context.reporter.detail(error.what());
    evidence.checks.push_back(
        machine_check(job.static_checks ? Level::load : Level::static_checks, shortage));
    return {evidence};
  }
}

// Those that can run. The command of one that only the record knows is not stored.
std::vector<TestConfig> configured_tests(std::vector<TestConfig> tests, const VerifyJob& job,
                                         Reporter& reporter) {
  std::erase_if(tests, [&](const TestConfig& test) {
    if (test.is_promised && test.level <= job.level) {
      reporter.warning(
          {.message = fmt::format("{} was built with the test '{}', which this job's config lacks",
                                  job.record.file_name(), test.name),
           .help = "it cannot be published without that test; name the build's config with --config"});
    }
    return test.is_promised;
  });
  return tests;
}

}  // namespace

void VerifyResult::add(const VerifyResult& more) {
  append(evidence, more.evidence);
  code = more_severe(code, more.code);
}

std::optional<std::vector<GpuSpec>> choose_gpus(const ArtifactRecord& record, const ArtifactRuns& required,
                                                const std::vector<GpuSpec>& asked, const Rules& rules) {
  std::vector<GpuSpec> chosen;
  if (asked.empty()) {
    for (const std::string& gpu : required.gpus) chosen.push_back(required_spec(gpu, record, rules));
    return chosen;
  }
  if (record.gpus.empty()) return required.gpus.empty() ? chosen : asked;

  const std::vector<GpuSpec> built_for = parse_gpu_specs(record.gpus, rules);
  for (GpuSpec spec : asked) {
    std::erase_if(spec.targets, [&](const std::string& target) {
      return std::ranges::none_of(built_for,
                                  [&](const GpuSpec& built) { return is_member(built, target, rules); });
    });
    if (!spec.targets.empty()) chosen.push_back(spec);
  }
  if (chosen.empty()) return std::nullopt;
  return record.needs_device_package() ? std::vector<GpuSpec>() : chosen;
}

VerifyResult verify(const Manifest& manifest, const RequiredRuns& required, const VerifyRequest& request,
                    const VerifyContext& context) {
  const PassTimer timer(context.reporter, "verify");
  const Config& config = context.config;
  const std::vector<GpuSpec> asked = parse_gpu_specs(request.gpus, config.rules);
  VerifyResult result;
  ArchiveCheck archives(manifest, context.reporter);
  FamilyRuns families;
  bool any_is_for_asked = asked.empty();
  bool any_build_failed = false;
  for (const ArtifactId id : request.artifacts) {
    const ArtifactRecord& record = manifest[id];
    const auto gpus = choose_gpus(record, required[id], asked, config.rules);
    if (!gpus) {
      context.reporter.detail(
          fmt::format("{}: skipped, since it is built for {}", record.dist_path(), join(record.gpus, ", ")));
      continue;
    }
    any_is_for_asked = true;
    if (record.state == ArtifactRecord::State::build_failed) {
      context.reporter.status(
          fmt::format("{}: nothing to verify, since its build failed: {}", record.name, record.failure));
      any_build_failed = true;
      continue;
    }

    VerifyJob job{.record = record,
                  .level = config.verify.level.value_or(Level::gpu),
                  .gpus = *gpus,
                  .dispatch = choose_dispatch(record, required[id], asked, config.rules)};
    job.tests = configured_tests(required[id].tests, job, context.reporter);
    reuse_static_checks(job, request, context.formats);
    const std::vector<Evidence> runs = run_job(job, manifest, id, archives, context);
    if (!runs.empty())
      report_runs(runs, evidence_folder(record).path(), job.static_checks.has_value(), context.reporter);
    result.add({.evidence = runs, .code = result_of(families.add(record, runs), config).code});
    if (runs.empty() || Dist(record.root, context.formats, context.reporter).add_runs(record, runs))
      result.code = ExitCode::check_failed;
  }

  if (config.verify.level && families.has_missed_any())
    result.code = more_severe(result.code, ExitCode::not_run);
  if (any_build_failed && result.evidence.empty()) result.code = ExitCode::check_failed;
  if (!any_is_for_asked) {
    throw Error(
        Diagnostic{.message = fmt::format("no package here is built for {}", join(request.gpus, ", ")),
                   .help = "`rockpack status` lists the GPUs of each"},
        ExitCode::check_failed);
  }
  return result;
}

VerifyResult verify_archive(const fs::path& archive, const std::vector<std::string>& gpus,
                            const EvidenceFolder& evidence, const VerifyContext& context) try {
  const PassTimer timer(context.reporter, "verify");
  const Config& config = context.config;
  const fs::path path = fs::absolute(archive);
  ArtifactRecord record{.root = path.parent_path(),
                        .format = context.formats.for_archive(path).info().name,
                        .file = path.filename(),
                        .archive = {.sha256 = to_hex(sha256(Content::of_file(path)))}};
  const std::vector<GpuSpec> asked = parse_gpu_specs(gpus, config.rules);
  for (const GpuSpec& spec : asked) record.gpus.push_back(spec.name);
  constexpr ArtifactId only{};
  const Manifest alone({record});
  Workspace workspace(alone, only, evidence, context);

  // Only the installed archive tells its name, and whether it uses HIP.
  refuse_part_of_split(workspace.package(), archive, config, !asked.empty());
  record.name = workspace.package().name;
  record.uses_hip = split_build_of(workspace.package()).empty() &&
                    std::ranges::any_of(workspace.package().files, [](const PackageFile& file) {
                      return file.elf && std::ranges::any_of(file.elf->needed, is_hip_runtime);
                    });
  const ArtifactRuns required = required_runs(Manifest({record}), config)[only];
  const VerifyJob job{.record = record,
                      .level = config.verify.level.value_or(Level::gpu),
                      .gpus = choose_gpus(record, required, asked, config.rules).value(),
                      .dispatch = choose_dispatch(record, required, asked, config.rules),
                      .tests = required.tests};

  const std::vector<Evidence> runs = run_levels(job, workspace);
  for (const Evidence& run : runs) evidence.add(run);
  report_runs(runs, evidence.path(), false, context.reporter);
  return result_of(runs, config);
} catch (const std::runtime_error& error) {
  const std::string shortage = shortage_named_in(error.what());
  if (shortage.empty()) throw;
  throw Error(Diagnostic{.message = fmt::format("{} was not verified: {}", archive.string(), shortage),
                         .notes = {error.what()}},
              ExitCode::not_run);
}

}  // namespace rockpack
