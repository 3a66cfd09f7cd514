#include "core/verify/verdicts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/support/console.h"
#include "core/verify/levels.h"

namespace rockpack {
namespace {

constexpr std::array all_levels = {Level::static_checks, Level::load, Level::gpu};

std::string verdict(const Evidence& run, Level level) {
  const Check* worst = worst_check(run, level);
  if (worst == nullptr) return "-";
  if (level != Level::gpu || run.device.target.empty()) return to_string(worst->outcome);
  return fmt::format("{} on {} ({})", to_string(worst->outcome), run.device.target,
                     run.device.hardware ? "hardware" : "emulated");
}

void print_level(const Evidence& run, Level level, const fs::path& evidence_folder, bool with_findings) {
  const Check* worst = worst_check(run, level);
  if (worst == nullptr) return;
  const std::string heading =
      fmt::format("{}: {}{}", run.file, to_string(level), level == Level::gpu ? " " + run.gpu : "");
  for (const Check& check : run.checks) {
    if (check.level != level) continue;
    std::vector<Diagnostic> findings = check.findings;
    if (is_failure(check.outcome) && !check.log.empty() && !findings.empty())
      findings.back().notes.push_back("the log is " + (evidence_folder / check.log).string());
    if (with_findings) print_diagnostics(findings);
    if (check.outcome == Outcome::not_run)
      print_progress(fmt::format("{}: {} not run: {}", heading, check.name, check.summary));
    if (check.outcome == Outcome::passed && !check.metrics.empty())
      print_progress(fmt::format("{}: {}: {}", heading, check.name, check.summary));
  }
  if (worst->outcome != Outcome::not_run) print_progress(heading + " " + verdict(run, level));
}

}  // namespace

void print_runs(const std::vector<Evidence>& runs, const fs::path& evidence_folder, bool static_was_shown) {
  print_level(runs.at(0), Level::static_checks, evidence_folder, !static_was_shown);
  print_level(runs.at(0), Level::load, evidence_folder, true);
  for (const Evidence& run : runs) print_level(run, Level::gpu, evidence_folder, true);
}

void print_verdict_table(const std::vector<Evidence>& runs) {
  std::vector<std::vector<std::string>> rows = {{"package", "for", "static", "load", "gpu"}};
  for (const Evidence& run : runs) {
    rows.push_back({run.file, run.gpu.empty() ? "-" : run.gpu});
    for (const Level level : all_levels) rows.back().push_back(verdict(run, level));
  }
  print_table(rows);
}

ExitCode more_severe(ExitCode one, ExitCode other) {
  constexpr std::array gravest_first = {ExitCode::check_failed, ExitCode::usage, ExitCode::failed,
                                        ExitCode::not_run};
  for (const ExitCode code : gravest_first)
    if (one == code || other == code) return code;
  return ExitCode::done;
}

ExitCode exit_code_of(const std::vector<Evidence>& runs, bool level_was_asked) {
  ExitCode code = ExitCode::done;
  for (const Evidence& run : runs) {
    for (const Check& check : run.checks) {
      if (is_failure(check.outcome)) return ExitCode::check_failed;
      if (check.outcome == Outcome::not_run && level_was_asked) code = ExitCode::not_run;
    }
  }
  return code;
}

}  // namespace rockpack
