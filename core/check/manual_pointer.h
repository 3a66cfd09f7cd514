// Each check has an entry in the manual that says what it means and how to fix a failure. The line that names
// the entry is added as a check is shown, so it is never part of stored evidence.
#pragma once

#include <set>
#include <string>

#include "base/reporter.h"
#include "core/model/evidence.h"

namespace rockpack {

class ManualPointer {
 public:
  explicit ManualPointer(Reporter& reporter) : reporter_(reporter) {}

  // Call this after showing a check. Unless the check has passed, it reports a line such as
  // "  see: docs/reference/checks.md#opened-by-name". It does so once for each check, however many packages
  // and GPUs have the same trouble.
  void follow(const Check& check);

 private:
  Reporter& reporter_;
  std::set<std::string> followed_;
};

}  // namespace rockpack
