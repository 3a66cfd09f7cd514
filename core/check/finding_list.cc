#include "core/check/finding_list.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rockpack {
namespace {

constexpr size_t most_findings_shown = 20;

}  // namespace

void FindingList::error(std::string message, std::vector<std::string> notes, std::string help) {
  all_.push_back({std::move(message), std::move(notes), std::move(help), "", Severity::error});
}

void FindingList::warning(std::string message, std::vector<std::string> notes, std::string help) {
  all_.push_back({std::move(message), std::move(notes), std::move(help), "", Severity::warning});
}

void FindingList::error_unless_absent(const SimulatedInstall& install, std::string message,
                                      std::vector<std::string> notes, std::string help) {
  const std::vector<std::string>& absent = install.dependencies.absent;
  if (absent.empty()) {
    error(std::move(message), std::move(notes), std::move(help));
    return;
  }
  why_not_run_ = fmt::format("it requires {}, which this machine does not have", join(absent, ", "));
  notes.push_back("this cannot be judged here: " + why_not_run_);
  warning(std::move(message), std::move(notes), "point --python at an environment that has its dependencies");
}

Check FindingList::finish(std::string covered) const {
  Check check;
  const auto is_error = [](const Diagnostic& finding) { return finding.severity == Severity::error; };
  std::ranges::copy_if(all_, std::back_inserter(check.findings), is_error);
  const size_t errors = check.findings.size();
  std::ranges::remove_copy_if(all_, std::back_inserter(check.findings), is_error);
  if (errors > 0) {
    check.outcome = Outcome::failed;
    check.summary =
        check.findings.front().message + (errors > 1 ? fmt::format(" (and {} more)", errors - 1) : "");
  } else if (!why_not_run_.empty()) {
    check.outcome = Outcome::not_run;
    check.summary = why_not_run_;
  } else {
    check.summary = std::move(covered);
  }
  if (all_.size() > most_findings_shown) {
    check.findings.resize(most_findings_shown);
    check.findings.back().notes.push_back(
        fmt::format("this check has {}", count_of(all_.size() - most_findings_shown, "more finding")));
  }
  return check;
}

}  // namespace rockpack
