// Tells the user what a run has found. verify.h declares RunReporter.
#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/rocm/libraries.h"
#include "core/verify/verify.h"

namespace rockpack {
namespace {

// A key by which to recognize the same finding in another run. It leaves out the GPU, and the folders and
// hashes that a format gives to files.
std::string gist_of(const Diagnostic& finding, const Check& check, const Evidence& run) {
  const std::string target = processor_of(check.target.empty() ? run.device.target : check.target);
  const bool is_of_device = check.level > Level::load && !target.empty();
  std::string gist = to_string(check.level) + check.name();
  for (const std::string& word : split(finding.message, " ")) {
    const std::string name = unhashed_name(word.substr(word.rfind('/') + 1));
    gist += " " + (is_of_device ? replace_all(name, target, "") : name);
  }
  return gist;
}

std::string place_of(const Evidence& run, const Check& check) { return run.file + " " + check.target; }

}  // namespace

std::string describe_level(const Evidence& run, Level level) {
  const Check* worst = worst_check(run, level);
  if (worst == nullptr) return "-";
  const bool has_device = level == Level::gpu && !run.device.target.empty();
  return to_string(worst->outcome) + (has_device ? " on " + describe(run.device) : "");
}

void RunReporter::report_findings(const Evidence& run, const Check& check, const fs::path& evidence_folder) {
  std::vector<Diagnostic> findings;
  std::set<std::string> own;
  for (Diagnostic finding : check.findings) {
    const std::string gist = gist_of(finding, check, run);
    // A repeat within this same check is still shown, since it is about another file of the same name.
    if (shown_.try_emplace(gist, place_of(run, check)).second) own.insert(gist);
    if (!own.contains(gist)) continue;
    std::vector<std::string> targets;
    for (const Check& other : run.checks)
      for (const Diagnostic& each : other.findings)
        if (!other.target.empty() && gist_of(each, other, run) == gist) add_once(targets, other.target);
    if (!targets.empty())
      finding.message = fmt::format("on the stand-in {}, {}", join(targets, " and "), finding.message);
    findings.push_back(std::move(finding));
  }
  if (is_failure(check.outcome) && !check.log.empty() && !findings.empty())
    findings.back().notes.push_back("the log is " + (evidence_folder / check.log).string());
  for (const Diagnostic& finding : findings) reporter_.diagnostic(finding);
}

bool RunReporter::has_shown(const Evidence& run, const Check& check) const {
  return std::ranges::any_of(check.findings, [&](const Diagnostic& finding) {
    const auto found = shown_.find(gist_of(finding, check, run));
    return found != shown_.end() && found->second == place_of(run, check);
  });
}

void RunReporter::report_level(const Evidence& run, Level level, const fs::path& evidence_folder,
                               bool with_findings) {
  const Check* worst = worst_check(run, level);
  if (worst == nullptr) return;
  const std::string heading =
      fmt::format("{}: {}{}", run.file, to_string(level), level == Level::gpu ? " " + run.gpu.name : "");
  for (const Check& check : run.checks) {
    if (check.level != level) continue;
    const std::string start = check.target.empty() ? heading : heading + " " + check.target;
    if (with_findings) report_findings(run, check, evidence_folder);
    if (check.outcome == Outcome::not_run) {
      const bool has_log = check.id.kind == CheckKind::test && !check.log.empty();
      reporter_.status(fmt::format("{}: {}{}", start, describe(check),
                                   has_log ? "; the log is " + (evidence_folder / check.log).string() : ""));
    } else if (check.outcome == Outcome::passed &&
               (!check.metrics.empty() || check.id.kind == CheckKind::kernels ||
                check.summary.find(" skipped") != std::string::npos)) {
      reporter_.status(fmt::format("{}: {}: {}", start, check.name(), check.summary));
    } else if (with_findings) {
      reporter_.detail(fmt::format("{}: {} ({:.3f} s)", start, describe(check), check.seconds));
    }
    if (is_failure(check.outcome) || is_missed(check, asked_)) manual_.follow(check);
  }
  for (const LeftOutCall& each : run.left_out)
    if (each.level == level)
      reporter_.detail(
          fmt::format("{}: {} is not called for {}: {}", heading, each.call, each.target, each.reason));
  if (worst->outcome == Outcome::not_run) return;
  std::string ending;
  if (level == Level::dispatch && worst->outcome == Outcome::passed)
    ending = fmt::format(" for {}, on a stand-in GPU that executes no instructions",
                         join(dispatch_targets(run), ", "));
  if (const auto reused = std::ranges::count(run.checks, true, &Check::is_reused);
      reused > 0 && !ending.empty())
    ending += fmt::format("; {} had passed before with the same files", count_of(reused, "library call"));
  if (with_findings && is_failure(worst->outcome) && !has_shown(run, *worst))
    ending = ", with the same error as above";
  reporter_.status(heading + " " + describe_level(run, level) + ending);
}

void RunReporter::report(const std::vector<Evidence>& runs, const fs::path& evidence_folder,
                         bool static_was_reported) {
  report_level(runs.at(0), Level::static_checks, evidence_folder, !static_was_reported);
  report_level(runs.at(0), Level::load, evidence_folder, true);
  report_level(runs.at(0), Level::dispatch, evidence_folder, true);
  for (const Evidence& run : runs) report_level(run, Level::gpu, evidence_folder, true);
  if (const std::string& isolation = runs.back().isolation;
      isolation.starts_with("none") && shown_.try_emplace(isolation).second) {
    reporter_.warning(
        {.message = runs.back().file + " was tried with less of this machine hidden from it",
         .notes = {"its isolation is " + isolation},
         .help = "a static program could still read the machine's ROCm; use Linux 5.13 or later, or a "
                 "machine without ROCm"});
  }
}

}  // namespace rockpack
