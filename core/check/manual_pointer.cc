#include "core/check/manual_pointer.h"

#include "base/text.h"

namespace rockpack {

void ManualPointer::follow(const Check& check) {
  if (check.outcome == Outcome::passed || check.id.kind == CheckKind::unknown) return;
  if (!followed_.insert(check.name()).second) return;
  // All calls share one entry, and so do all tests: "call: rocblas" is under "call".
  const std::string heading = check.name().substr(0, check.name().find(':'));
  reporter_.status("  see: docs/reference/checks.md#" + replace_all(heading, " ", "-"));
}

}  // namespace rockpack
