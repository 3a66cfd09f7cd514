#include "core/dist/broken.h"

#include <algorithm>

namespace rockpack {
namespace {

bool is_package_fault(const Check& check) {
  return is_failure(check.outcome) && (check.level != Level::gpu || check.id.kind == CheckKind::mappings);
}

bool passed_in(const std::vector<Evidence>& runs, const Check& earlier) {
  return std::ranges::any_of(runs, [&](const Evidence& run) { return settles(run, earlier); });
}

}  // namespace

const Check* find_package_fault(const std::vector<Evidence>& runs) {
  for (const Evidence& run : runs)
    for (const Check& check : run.checks)
      if (is_package_fault(check)) return &check;
  return nullptr;
}

bool is_fixed(const ArtifactRecord& record, const std::vector<Evidence>& runs,
              const std::vector<Evidence>& history) {
  if (!record.is_broken() || record.failure.cause == Failure::Cause::size ||
      find_package_fault(runs) != nullptr)
    return false;
  bool has_failed = false;
  for (const Evidence& earlier : history) {
    if (earlier.sha256 != record.archive.sha256) continue;
    for (const Check& check : earlier.checks) {
      if (!is_package_fault(check)) continue;
      if (!passed_in(runs, check)) return false;
      has_failed = true;
    }
  }
  return has_failed && outcome_of(runs.at(0), Level::load) == Outcome::passed;
}

}  // namespace rockpack
