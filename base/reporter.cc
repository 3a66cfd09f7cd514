#include "base/reporter.h"

#include <fmt/core.h>

#include <set>

namespace rockpack {

void Reporter::warning(Diagnostic warning) {
  warning.severity = Severity::warning;
  diagnostic(warning);
}

void Reporter::distinct_diagnostics(const std::vector<Diagnostic>& diagnostics) {
  std::set<std::string> seen;
  for (const Diagnostic& each : diagnostics)
    if (seen.insert(to_text(each)).second) diagnostic(each);
}

PassTimer::~PassTimer() {
  reporter_.detail(fmt::format("pass {} took {:.3f} s", name_, stopwatch_.seconds()));
}

}  // namespace rockpack
