// The checks of `rockpack plugin test`. They run a format on small sample packages, and test the properties
// that the rest of rockpack relies on.
#pragma once

#include "base/reporter.h"
#include "core/plugin/format.h"

namespace rockpack {

struct ConformanceResult {
  std::string check;
  std::string sample;  // Empty for a check of the format as a whole.
  Outcome outcome = Outcome::passed;
  std::string detail;  // Why it failed or was not run.
};

// Each check runs in a child process, so that a crash or a hang is a result too. Call it before any other
// thread has started.
std::vector<ConformanceResult> check_conformance(const Format& format, Reporter& reporter);

}  // namespace rockpack
