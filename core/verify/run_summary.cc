#include <fmt/core.h>

#include "base/text.h"
#include "core/verify/verify.h"

namespace rockpack {
namespace {

void report_check(const Check& check, const std::string& heading, const fs::path& evidence_folder,
                  bool with_findings, Reporter& reporter) {
  std::vector<Diagnostic> findings = with_findings ? check.findings : std::vector<Diagnostic>();
  if (is_failure(check.outcome) && !check.log.empty() && !findings.empty())
    findings.back().notes.push_back("the log is " + (evidence_folder / check.log).string());
  for (Diagnostic& finding : findings) {
    if (!check.target.empty())
      finding.message = fmt::format("on the stand-in {}, {}", check.target, finding.message);
    reporter.diagnostic(finding);
  }
  if (check.outcome == Outcome::not_run) {
    reporter.status(fmt::format("{}: {}", heading, describe(check)));
  } else if (check.outcome == Outcome::passed && !check.metrics.empty()) {
    reporter.status(fmt::format("{}: {}: {}", heading, check.name(), check.summary));
  } else if (with_findings) {
    reporter.detail(fmt::format("{}: {} ({:.3f} s)", heading, describe(check), check.seconds));
  }
}

void report_level(const Evidence& run, Level level, const fs::path& evidence_folder, bool with_findings,
                  Reporter& reporter) {
  const Check* worst = worst_check(run, level);
  if (worst == nullptr) return;
  const std::string heading =
      fmt::format("{}: {}{}", run.file, to_string(level), level == Level::gpu ? " " + run.gpu.name : "");
  for (const Check& check : run.checks)
    if (check.level == level)
      report_check(check, check.target.empty() ? heading : heading + " " + check.target, evidence_folder,
                   with_findings, reporter);
  for (const LeftOutCall& each : run.left_out)
    if (each.level == level)
      reporter.detail(
          fmt::format("{}: {} is not called for {}: {}", heading, each.call, each.target, each.reason));
  if (worst->outcome == Outcome::not_run) return;
  const bool is_dispatched = level == Level::dispatch && worst->outcome == Outcome::passed;
  reporter.status(heading + " " + describe_level(run, level) +
                  (is_dispatched ? fmt::format(" for {}, on a stand-in GPU that executes no instructions",
                                               join(dispatch_targets(run), ", "))
                                 : ""));
}

}  // namespace

std::string describe_level(const Evidence& run, Level level) {
  const Check* worst = worst_check(run, level);
  if (worst == nullptr) return "-";
  const bool has_device = level == Level::gpu && !run.device.target.empty();
  return to_string(worst->outcome) + (has_device ? " on " + describe(run.device) : "");
}

void report_runs(const std::vector<Evidence>& runs, const fs::path& evidence_folder, bool static_was_reported,
                 Reporter& reporter) {
  report_level(runs.at(0), Level::static_checks, evidence_folder, !static_was_reported, reporter);
  report_level(runs.at(0), Level::load, evidence_folder, true, reporter);
  report_level(runs.at(0), Level::dispatch, evidence_folder, true, reporter);
  for (const Evidence& run : runs) report_level(run, Level::gpu, evidence_folder, true, reporter);
  if (const std::string& isolation = runs.back().isolation; isolation.starts_with("none")) {
    reporter.diagnostic(
        {.message = runs.back().file + " was tried with this machine's files in reach",
         .notes = {"its isolation is " + isolation},
         .help = "a file that it lacks may go unnoticed; use Linux 5.13 or later, or a machine without ROCm",
         .severity = Severity::warning});
  }
}

}  // namespace rockpack
