#include "core/verify/device_work.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/splitting.h"
#include "core/verify/call_reuse.h"

namespace rockpack {

namespace {

// Programs that load the same libraries and have no kernels of their own would all give the same result, so
// only one of each such group is kept.
std::vector<Start> distinct_programs(const std::vector<Start>& programs, const Workspace& workspace) {
  std::set<fs::path> with_kernels;
  for (const PackageFile& file : workspace.package().files)
    if (file.device_code) with_kernels.insert(workspace.prefix / file.install_path);
  std::set<std::set<std::string>> seen;
  std::vector<Start> distinct;
  for (const Start& program : programs) {
    const fs::path path = program.front().subject;
    std::set<std::string> names;
    for (const fs::path& file : with_needed({path}, workspace))
      if (file != path || with_kernels.contains(path)) names.insert(file.filename());
    if (seen.insert(names).second) distinct.push_back(program);
  }
  return distinct;
}

// Repeats the load level's imports or programs beside a GPU. Each start gets its own process, in which the
// test kernel is launched afterwards.
Check start_as_user(const Check& at_load, const std::vector<Start>& starts, Device device,
                    Workspace& workspace) {
  const Stopwatch stopwatch;
  const Prober prober = at_load.id.kind == CheckKind::imports ? Prober::python : Prober::program;
  // A package that needs no HIP is paired with this machine's, which its users may lack. That HIP is kept out
  // of the user's process, so no kernel is launched there.
  const bool has_runtime = !device.has_system_runtime;
  device.enclosure.reach = reach_of_user(workspace, device.level);
  Check check =
      device.new_check(at_load.id, fmt::format("{}{}", count_of(starts.size(), "process", "processes"),
                                               has_runtime ? ", and a kernel was launched in each" : ""));
  for (const Start& start : starts) {
    const Start steps = is_nvidia(device.target) ? start : steps_for(device.target, start, workspace);
    if (steps.empty() || is_failure(check.outcome)) continue;
    device.enclosure.variables["HOME"] = new_home(workspace);
    DeviceJob job(has_runtime);
    job.begin_with(steps, prober, workspace);
    job.add({has_runtime ? "kernel" : "start"}, "the test kernel");
    if (const ProbeRun run = job.run(workspace, device, check); check.outcome == Outcome::passed)
      fail_for_mappings(check, run, workspace);
  }
  if (is_failure(check.outcome) && !is_nvidia(device.target))
    skip_for_foreign_hole(check, dynamic_files(workspace.package(), workspace), device, workspace);
  if (at_load.outcome == Outcome::not_run) skip(check, at_load.summary);
  check.seconds = stopwatch.seconds();
  return check;
}

}  // namespace

void add_loader_step(DeviceJob& job, const Workspace& workspace) {
  for (const PackageFile& file : workspace.package().files)
    if (file.elf && matches_glob("*/" + loader_name("*"), file.install_path))
      job.add({"served", workspace.prefix / file.install_path}, "finding the device package");
}

void add_device_checks(DeviceRun& run, const LoadReport& loaded, Workspace& workspace,
                       const std::function<Check()>& other) {
  Device device = run.device;
  std::vector<LibraryCall> calls;
  if (!is_nvidia(device.target)) calls = find_library_calls(workspace, loaded.mapped, device.runtime.subject);
  std::erase_if(calls, [&](const LibraryCall& call) {
    const std::string reason = why_left_out(call, device, workspace);
    if (!reason.empty()) run.left_out.push_back({call.rule->name, device.level, device.target, reason});
    return !reason.empty();
  });
  if (!calls.empty() && device.enclosure.reach.allowed.empty())
    device.enclosure.reach = reach_of_calls(workspace, device.runtime.subject, device.level);
  run.was_isolated |= !calls.empty() || loaded.was_isolated;

  std::vector<std::function<Check()>> work = {other};
  for (const Check& check : loaded.checks) {
    if (check.id.kind == CheckKind::imports && (!loaded.imports.empty() || check.outcome != Outcome::passed))
      work.emplace_back([&] { return start_as_user(check, loaded.imports, device, workspace); });
    if (check.id.kind == CheckKind::programs)
      work.emplace_back([&] {
        return start_as_user(check, distinct_programs(loaded.programs, workspace), device, workspace);
      });
  }
  std::optional<CallReuse> reuse;
  if (!calls.empty()) reuse.emplace(device, workspace);
  for (const LibraryCall& call : calls)
    work.emplace_back([&] { return make_call(call, device, reuse.value(), workspace); });
  if (device.level == Level::gpu) {
    // On a real GPU the checks run one at a time, since its memory is limited. They stop after a timeout,
    // since a GPU that has hung would only hang again.
    for (size_t i = 0; i < work.size() && run.checks.back().outcome != Outcome::timed_out; ++i)
      run.add(work[i]());
    return;
  }
  // Each check is inserted at its place in `work`, so that the order does not depend on which ends first.
  const auto first = std::ssize(run.checks);
  std::set<size_t> ended;
  std::mutex mutex;
  run_side_by_side(work.size(), [&](size_t i) {
    const Check check = work[i]();
    const std::scoped_lock lock(mutex);
    const auto added = ended.insert(i).first;
    const auto place = std::distance(ended.begin(), added);
    run.checks.insert(run.checks.begin() + first + place, check);
    run.listener.on_check(run);
  });
}

}  // namespace rockpack
