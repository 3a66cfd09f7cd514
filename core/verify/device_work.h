// What the dispatch and gpu levels both do on a device once its runtime has started.
#pragma once

#include <functional>

#include "core/verify/library_calls.h"
#include "core/verify/load_checks.h"

namespace rockpack {

struct DeviceRun;

// Lets the caller store evidence as the work goes on. `on_check` is called after each check, and `on_end`
// when all of a device's checks are done.
struct RunListener {
  std::function<void(const DeviceRun&)> on_check;
  std::function<void(const DeviceRun&)> on_end;
};

// The checks of one level on one device.
struct DeviceRun {
  const RunListener& listener;
  Device device;
  DeviceEvidence seen;  // The GPU that was found. It is set only at the gpu level.
  std::vector<Check> checks;
  std::vector<LeftOutCall> left_out;
  bool was_isolated = false;

  void add(Check check) {
    checks.push_back(std::move(check));
    listener.on_check(*this);
  }
};

// For a host package, adds a step which checks that its loader has found device code for the GPU that HIP
// sees.
void add_loader_step(DeviceJob& job, const Workspace& workspace);

// Runs `other`, the package's imports and programs, and each library call, and adds their checks to the run.
// Over the stand-in they run in parallel.
void add_device_checks(DeviceRun& run, const LoadReport& loaded, Workspace& workspace,
                       const std::function<Check()>& other);

}  // namespace rockpack
