#include "core/verify/device_job.h"

#include <algorithm>

#include "base/lists.h"
#include "core/rocm/device_code.h"
#include "core/verify/stand_in.h"

namespace rockpack {

Check Device::new_check(CheckId id, std::string summary) const {
  return {.id = std::move(id),
          .level = level,
          .summary = std::move(summary),
          .target = level == Level::dispatch ? target : ""};
}

void DeviceJob::add_early(ProbeStep step, std::string action) {
  early_.emplace_back(std::move(step), std::move(action));
}

void DeviceJob::add(ProbeStep step, std::string action) {
  late_.emplace_back(std::move(step), std::move(action));
}

size_t DeviceJob::add_code(const PackageFile& file, const Device& device, const fs::path& folder,
                           const Rules& rules, size_t most) {
  if (!file.device_code) return 0;
  const std::string target =
      device.level == Level::dispatch ? stand_in_target(device.target, rules) : device.target;
  std::vector<Content> images = code_objects_for(file, target, rules, most);
  images.resize(std::min(images.size(), most));
  for (const Content& image : images) {
    const fs::path path = folder / std::to_string(late_.size());
    OutputFile copy(path);
    copy.append(image);
    copy.commit();
    add({"code", path}, "loading the GPU code of " + file.archive_path);
  }
  return images.size();
}

ProbeRun DeviceJob::run(Workspace& workspace, const Device& device, Check& check) const {
  std::vector<Step> all = {{device.runtime, "loading the runtime"}};
  Enclosure enclosure = device.enclosure;
  std::optional<StandInLog> log;
  if (device.level == Level::dispatch) {
    log.emplace(workspace, enclosure);
    all.push_back({{"dispatch"}, "finding the stand-in GPU"});
  }
  append(all, early_);
  all.push_back({{"select", "0"}, "selecting the device"});
  append(all, late_);
  std::vector<ProbeStep> steps;
  for (const Step& step : all) steps.push_back(step.first);

  ProbeRun run = run_probe(workspace, Prober::probe, steps, device.variables, enclosure);
  check.log = run.log;
  const auto action = [&](size_t i) {
    const std::string& words = all[std::min(i, all.size() - 1)].second;
    return run.part.empty() ? words : words + " for " + run.part;
  };
  Check judged = check;
  std::set<std::string> reported;
  for (size_t i = 0; i < run.errors.size(); ++i)
    if (run.errors[i] && reported.insert(action(i)).second)
      fail(judged, {.message = action(i) + " failed: " + workspace.without_prefix(*run.errors[i]),
                    .notes = last_output(run.result, workspace)});
  if (!run.ended_well) fail_by_ending(judged, action(run.errors.size()), run.result, workspace);

  const std::string excuse = !run.unfit.empty() ? workspace.without_prefix(run.unfit)
                             : log              ? log->excuse(device.harmless_lacks)
                                                : "";
  if (is_failure(judged.outcome) && !excuse.empty()) {
    skip(check, excuse);
  } else {
    check = judged;
  }
  return run;
}

}  // namespace rockpack
