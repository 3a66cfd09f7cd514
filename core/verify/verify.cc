#include "core/verify/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "base/text.h"
#include "core/support/console.h"
#include "core/verify/gpu_choice.h"
#include "core/verify/levels.h"
#include "core/verify/verdicts.h"

namespace rockpack {
namespace {

using State = ArtifactRecord::State;

// Remembers the archives that it has read, since many packages share a sibling.
class DigestCheck {
 public:
  // Prints what is wrong, once.
  bool holds(const ArtifactRecord& record) {
    const auto [verdict, is_new] = verdicts_.try_emplace(record.root / record.file);
    if (!is_new) return verdict->second;
    const std::string path = record.path();
    if (!fs::exists(path)) {
      print_diagnostic({.message = fmt::format("{} is in the manifest, but not in the dist", path),
                        .help = "copy the whole dist, or build it again"});
    } else if (to_hex(sha256(Content::of_file(path))) != record.archive.sha256) {
      print_diagnostic({.message = fmt::format("{} has changed since it was built", path),
                        .notes = {"the manifest gives its SHA-256 as " + record.archive.sha256},
                        .help = "build it again"});
    } else {
      verdict->second = true;
    }
    return verdict->second;
  }

 private:
  std::map<fs::path, bool> verdicts_;
};

bool has_all_siblings(const ArtifactRecord& record, const std::vector<ArtifactRecord>& dist) {
  const std::vector<const ArtifactRecord*> siblings = siblings_of(record, dist);
  return std::ranges::all_of(record.sibling_files, [&](const std::string& file) {
    if (std::ranges::count(siblings, file, &ArtifactRecord::file) > 0) return true;
    print_diagnostic({.message = fmt::format("{} needs {}, which is not in the dist", record.file, file),
                      .help = "copy the whole dist, or build it again"});
    return false;
  });
}

// A fault that would show on every GPU. Any other leaves the archive in place, held back by its evidence
// alone: the GPU may have been at fault, and other GPUs' runners still need the file.
bool is_own_fault(const Check& check) {
  return is_failure(check.outcome) && (check.level != Level::gpu || check.name == "mappings");
}

const Check* own_fault(const std::vector<Evidence>& runs) {
  for (const Evidence& run : runs)
    for (const Check& check : run.checks)
      if (is_own_fault(check)) return &check;
  return nullptr;
}

bool passed_in(const std::vector<Evidence>& runs, const Check& earlier) {
  for (const Evidence& run : runs)
    for (const Check& check : run.checks)
      if (check.name == earlier.name && check.level == earlier.level && check.outcome == Outcome::passed)
        return true;
  return false;
}

// A run that leaves out the check that failed proves nothing, and no check mends a max_size.
bool is_mended(const ArtifactRecord& record, const std::vector<Evidence>& runs) {
  bool was_a_checks_fault = false;
  for (const Evidence& earlier : read_evidence(record.root / "evidence")) {
    if (earlier.sha256 != record.archive.sha256) continue;
    for (const Check& check : earlier.checks) {
      if (!is_own_fault(check)) continue;
      if (!passed_in(runs, check)) return false;
      was_a_checks_fault = was_a_checks_fault || check.summary == record.failure;
    }
  }
  return was_a_checks_fault && outcome_of(runs[0], Level::load) == Outcome::passed;
}

// Returns whether the package is broken now.
bool file_away(ArtifactRecord record, const std::vector<Evidence>& runs, const Formats& formats) {
  if (record.state != State::broken) {
    const Check* fault = own_fault(runs);
    if (fault == nullptr) return false;
    mark_broken(record, fault->summary);
    print_progress(fmt::format("{}: moved to {}", runs[0].file, record.path().parent_path().string()));
  } else if (is_mended(record, runs)) {
    mark_built(record);
    print_progress(fmt::format("{}: moved back out of broken/", runs[0].file));
  } else {
    mark_broken(record, std::string(record.failure));
    print_progress(fmt::format("{}: stays in broken/: {}", runs[0].file, record.failure));
  }
  index_dist(record.root, formats);
  return record.state == State::broken;
}

void record_runs(const std::vector<Evidence>& runs, const VerifyJob& job, const Config& config,
                 VerifyResult& result) {
  for (const Evidence& run : runs) {
    if (!job.evidence_folder.empty()) write_evidence(run, job.evidence_folder);
    result.evidence.push_back(run);
  }
  print_runs(runs, job.evidence_folder, job.static_checks.has_value());
  result.code = more_severe(result.code, exit_code_of(runs, config.verify.level.has_value()));
}

}  // namespace

VerifyResult verify_artifacts(const std::vector<ArtifactRecord>& records,
                              const std::vector<ArtifactRecord>& dist, const VerifyRequest& request,
                              const Config& config, const Formats& formats) {
  const std::vector<GpuSpec> asked = parse_gpu_specs(request.gpus, config.rules);
  VerifyResult result;
  DigestCheck digests;
  bool any_is_for_asked = asked.empty();
  bool any_build_failed = false;
  for (const ArtifactRecord& record : records) {
    const auto gpus = choose_gpus(record, asked, config.rules);
    if (!gpus) continue;
    any_is_for_asked = true;
    if (record.state == State::build_failed) {
      print_progress(
          fmt::format("{}: nothing to verify, since its build failed: {}", record.name, record.failure));
      any_build_failed = true;
      continue;
    }
    VerifyJob job{record, config.verify.level.value_or(Level::gpu), *gpus, {}, record.root / "evidence"};
    if (const auto made = request.static_checks.find(record.archive.sha256);
        made != request.static_checks.end())
      job.static_checks = made->second;
    if (!formats.named(record.format).info().can_install && job.static_checks) {
      if (job.level != Level::static_checks)
        job.static_checks->push_back({"install", Level::load, Outcome::not_run,
                                      fmt::format("the {} format cannot install", record.format)});
      job.level = Level::static_checks;
    }

    const auto is_intact = [&](const ArtifactRecord* each) { return digests.holds(*each); };
    const bool only_records = job.static_checks && job.level == Level::static_checks;
    if (!only_records && !(digests.holds(record) && has_all_siblings(record, dist) &&
                           std::ranges::all_of(siblings_of(record, dist), is_intact))) {
      result.code = ExitCode::check_failed;
      continue;
    }
    const std::vector<Evidence> runs = run_levels(job, dist, config, formats);
    record_runs(runs, job, config, result);
    if (file_away(record, runs, formats)) result.code = more_severe(result.code, ExitCode::check_failed);
  }
  if (any_build_failed && result.evidence.empty()) result.code = ExitCode::check_failed;
  if (!any_is_for_asked) {
    throw Error(
        Diagnostic{.message = fmt::format("no package here is built for {}", join(request.gpus, ", ")),
                   .help = "`rockpack status` lists the GPUs of each"},
        ExitCode::check_failed);
  }
  return result;
}

VerifyResult verify_archive(const fs::path& archive, const fs::path& evidence_folder,
                            const VerifyRequest& request, const Config& config, const Formats& formats) {
  const fs::path path = fs::absolute(archive);
  const VerifyJob job{.record = {.root = path.parent_path(),
                                 .format = formats.for_archive(path).info().name,
                                 .file = path.filename(),
                                 .archive = {.sha256 = to_hex(sha256(Content::of_file(path)))},
                                 .gpus = request.gpus},
                      .level = config.verify.level.value_or(Level::gpu),
                      .gpus = parse_gpu_specs(request.gpus, config.rules),
                      .evidence_folder = evidence_folder};
  VerifyResult result;
  record_runs(run_levels(job, {}, config, formats), job, config, result);
  return result;
}

}  // namespace rockpack
