#include "core/verify/device_work.h"

#include "base/lists.h"
#include "base/parallel.h"

namespace rockpack {

void add_calls(DeviceRun& run, const LoadReport& loaded, Workspace& workspace,
               const std::function<Check()>& other) {
  Device device = run.device;
  std::vector<LibraryCall> calls;
  for (const LibraryCall& call : find_library_calls(workspace, loaded.mapped, device.runtime.subject)) {
    if (const std::string reason = why_left_out(call, device, workspace); !reason.empty()) {
      run.left_out.push_back({call.rule->name, device.level, device.target, reason});
    } else {
      calls.push_back(call);
    }
  }
  if (!calls.empty() && device.enclosure.reach.allowed.empty())
    device.enclosure.reach = reach_of_calls(workspace, device.runtime.subject);
  run.was_isolated |= !calls.empty();

  std::vector<Check> checks(calls.size() + 1);
  const auto make = [&](size_t i) {
    checks[i] = i == 0 ? other() : make_call(calls[i - 1], device, workspace);
  };
  if (device.level == Level::dispatch) {
    // The calls take very different times, so each thread takes the next that is left.
    std::atomic<size_t> next = 0;
    parallel_for(checks.size(), [&](size_t) { make(next++); });
  } else {
    // A real GPU has only so much memory, and one that hangs once would only hang again.
    for (size_t i = 0; i < checks.size(); ++i) {
      make(i);
      if (checks[i].outcome == Outcome::timed_out) checks.resize(i + 1);
    }
  }
  append(run.checks, checks);
}

}  // namespace rockpack
