// What the dispatch and gpu levels both do on a device once its runtime has started.
#pragma once

#include <functional>

#include "core/verify/library_calls.h"
#include "core/verify/load_checks.h"

namespace rockpack {

struct DeviceRun {
  Device device;
  std::vector<Check> checks;
  std::vector<LeftOutCall> left_out;
  bool was_isolated = false;
};

// Adds the check that `other` makes, then one for each library call. Over the stand-in they run side by side.
void add_calls(DeviceRun& run, const LoadReport& loaded, Workspace& workspace,
               const std::function<Check()>& other);

}  // namespace rockpack
