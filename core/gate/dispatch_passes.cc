#include "core/gate/dispatch_passes.h"

#include <algorithm>

#include "base/lists.h"
#include "core/gate/what_was_tested.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

std::string why_not_in(const Evidence& run, const std::string& target, const std::vector<TestConfig>& tests) {
  if (const Check* worst = worst_dispatch_check(run, target); worst->outcome != Outcome::passed)
    return reason_from(*worst);
  for (const TestConfig& test : tests) {
    if (test.level != Level::dispatch) continue;
    if (std::string why = why_test_is_lacking(run, test, target); !why.empty()) return why;
  }
  return "";
}

}  // namespace

std::string reason_from(const Check& check) {
  const std::string place = check.target.empty() ? "" : "on the stand-in " + check.target + ", ";
  if (check.summary.starts_with(check.name())) return place + check.summary;
  return place + check.name() + ": " + (check.summary.empty() ? to_string(check.outcome) : check.summary);
}

std::string why_not_dispatched(const std::string& target, const VerdictRequest& request) {
  std::string why = "the dispatch level was not run" + (target == any_gpu ? "" : " for " + target) +
                    ": run `rockpack verify --level dispatch`";
  for (const Evidence& run : request.candidate.evidence) {
    for (const std::string& tried : dispatch_targets(run)) {
      if (target != any_gpu && tried != target) continue;
      why = why_not_in(run, tried, request.required.tests);
      if (why.empty()) return why;
    }
  }
  return why;
}

std::vector<std::string> targets_to_dispatch(const VerdictRequest& request) {
  const bool has_tests = std::ranges::count(request.required.tests, Level::dispatch, &TestConfig::level) > 0;
  if (request.require < Level::dispatch || (request.require == Level::gpu && !has_tests)) return {};
  std::vector<std::string> targets;
  for (const std::string& gpu : request.required.dispatch) {
    // A spec with no verdict of its own, as for a test of a package that needs no GPU run, counts for each.
    if (gpu != request.gpu && std::ranges::count(request.required.gpus, gpu) > 0) continue;
    append(targets, gpu == any_gpu ? std::vector{gpu}
                                   : required_spec(gpu, request.candidate.record, request.rules).targets);
  }
  return targets;
}

}  // namespace rockpack
