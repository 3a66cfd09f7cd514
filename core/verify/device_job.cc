#include "core/verify/device_job.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/device_code.h"
#include "core/verify/load_failures.h"
#include "core/verify/stand_in.h"
#include "rpath/sections.h"
#include "runtime/probe/protocol.h"

namespace rockpack {
namespace {

// The probe's command line with which a user can repeat the steps under `rockpack run`. That makes a new
// workspace, so paths are relative to the prefix. A code object would be gone by then, so it is copied beside
// the logs or, with no evidence folder, into TMPDIR.
std::vector<std::string> probe_command(const std::vector<ProbeStep>& steps, const Workspace& workspace) {
  std::vector<std::string> words = {probe_path().filename()};
  std::vector<std::string> imports;
  std::vector<std::string> last;
  for (const ProbeStep& step : steps) {
    const auto& [verb, subject, file] = step;
    if (step.is_pythons()) {
      const size_t start = verb == "import" ? 0 : subject.rfind(" = ") + 3;
      add_once(imports, subject.substr(start, subject.find(':', start) - start));
      last = {"--after", "python", "-I", "-c", "import " + join(imports, ", ")};
      continue;
    }
    if (verb == "start") {
      last = {"--instead", replace_all(subject, (workspace.prefix / "").string(), "")};
      continue;
    }
    words.push_back("--" + verb);
    if (verb == "code" && workspace.evidence.path().empty()) {
      words.push_back(fs::temp_directory_path() /
                      ("rockpack-" + to_hex(sha256(Content::of_file(subject))).substr(0, 16) + ".co"));
      fs::copy_file(subject, words.back(), fs::copy_options::skip_existing);
    } else if (!subject.empty()) {
      words.push_back(verb == "code" ? (workspace.evidence.path() / workspace.keep_log(subject)).string()
                                     : replace_all(subject, (workspace.prefix / "").string(), ""));
    }
  }
  append(words, last);
  // If all the steps are imports, Python's own command line is enough.
  if (!imports.empty() && words[1] == "--after") words.erase(words.begin(), words.begin() + 2);
  return words;
}

// Each CUDA source file leaves a record with this magic number and version 1. A file that nvcc has only
// linked has none, though it has an empty fat binary for an arbitrary GPU.
bool has_cuda_sources(const PackageFile& file) {
  constexpr std::string_view record("\xb1\x43\x62\x46\x01\x00\x00\x00", 8);
  return file.elf && read_section(file.content, ".nvFatBinSegment", file.archive_path).contains(record);
}

std::vector<Content> images_to_load(const PackageFile& file, const Device& device, const Rules& rules,
                                    size_t most) {
  if (is_nvidia(device.target)) {
    if (!has_cuda_sources(file)) return {};
    return {read_section(file.content, ".nv_fatbin", file.archive_path)};
  }
  if (!file.has_device_code()) return {};
  const std::string target =
      device.level == Level::dispatch ? stand_in_target(device.target, rules) : device.target;
  return code_objects_for(file, target, rules, most);
}

}  // namespace

std::vector<std::string> with_variables(const Variables& variables, const std::vector<std::string>& command) {
  std::vector<std::string> words;
  if (!variables.empty()) words.emplace_back("env");
  for (const auto& [name, value] : variables) words.push_back(name + "=" + value);
  append(words, command);
  return words;
}

Check Device::new_check(CheckId id, std::string summary) const {
  return {.id = std::move(id),
          .level = level,
          .summary = std::move(summary),
          .target = level == Level::dispatch ? target : ""};
}

void DeviceJob::begin_with(const std::vector<ProbeStep>& steps, Prober prober, const Workspace& workspace) {
  prober_ = prober;
  for (const ProbeStep& step : steps) add_early(step, describe_step(step, workspace));
}

void DeviceJob::add_early(ProbeStep step, std::string action) {
  early_.emplace_back(std::move(step), std::move(action));
}

void DeviceJob::add(ProbeStep step, std::string action) {
  late_.emplace_back(std::move(step), std::move(action));
}

size_t DeviceJob::add_code(const PackageFile& file, const Device& device, const fs::path& folder,
                           const Rules& rules, size_t most) {
  std::vector<Content> images = images_to_load(file, device, rules, most);
  images.resize(std::min(images.size(), most));
  for (const Content& image : images) {
    const fs::path path = folder / (device.target + "-" + std::to_string(late_.size()) + ".co");
    OutputFile copy(path);
    copy.append(image);
    copy.commit();
    add({"code", path}, "loading the GPU code of " + file.archive_path);
  }
  return images.size();
}

ProbeRun DeviceJob::run(Workspace& workspace, const Device& device, Check& check) const {
  std::vector<Step> all = early_;
  Enclosure enclosure = device.enclosure;
  std::optional<StandInLog> log;
  if (device.level == Level::dispatch)
    log.emplace(workspace.scratch_path("stand-in.log")).add_to(enclosure.variables);
  if (starts_runtime_) all.emplace_back(device.runtime, "loading the runtime");
  // If the runtime is this machine's, it is loaded first, so that it gets its own libraries and not the
  // package's.
  if (starts_runtime_ && device.has_system_runtime) std::rotate(all.begin(), all.end() - 1, all.end());
  if (starts_runtime_ && log) all.push_back({{"dispatch"}, "finding the stand-in GPU"});
  if (starts_runtime_) all.push_back({{"select", "0"}, "selecting the device"});
  const size_t first_late = all.size();
  append(all, late_);
  std::vector<ProbeStep> steps;
  for (const Step& step : all) steps.push_back(step.first);

  ProbeRun run = run_probe(workspace, prober_, steps, device.variables, enclosure);
  const size_t failed =
      std::ranges::find_if(run.errors, [](const auto& error) { return error.has_value(); }) -
      run.errors.begin();
  if (!run.log.empty()) check.log = run.log;
  // Whether the steps ran inside Python or one of the package's programs, rather than in the probe's own
  // process.
  const bool is_users = prober_ != Prober::probe;
  const auto action = [&](size_t i) {
    const std::string& words = all[std::min(i, all.size() - 1)].second;
    if (is_users && i >= early_.size())
      return fmt::format("after {}, {}", early_.front().second,
                         i < all.size() ? words : "the process's exit");
    return run.part.empty() ? words : words + " for " + run.part;
  };
  Check judged = check;
  std::set<std::string> reported;
  for (size_t i = 0; i < run.errors.size(); ++i) {
    // Once an import has failed, the rest of its package fails in the same way. So does every step once the
    // runtime has.
    const bool follows = i > failed && (is_users || (failed >= early_.size() && failed < first_late));
    if (!run.errors[i] || follows || !reported.insert(action(i)).second) continue;
    Diagnostic finding{.message = action(i) + " failed: " + workspace.without_prefix(*run.errors[i]),
                       .notes = last_output(run.result, workspace)};
    if (is_users) append(finding.notes, refusals_in(run));
    fail(judged, finding);
  }
  if (!run.ended_well) fail_by_ending(judged, action(run.errors.size()), run, workspace);

  // Look for a reason why a failure says nothing about the package. One is that an import launched a kernel
  // before it failed: it may have checked a result that the stand-in never computed.
  std::string excuse = !run.unfit.empty() ? workspace.without_prefix(run.unfit)
                       : log              ? log->excuse(device.harmless_lacks)
                                          : "";
  if (excuse.empty() && failed < early_.size()) {
    if (is_users && failed < run.errors.size())
      excuse = what_machine_lacks({steps[failed], *run.errors[failed]}, workspace);
    std::map<std::string, size_t> launched = log ? log->kernels() : std::map<std::string, size_t>();
    launched.erase(probe::kernel_name);
    const bool lacks = failed < run.errors.size() && is_about_something_absent(*run.errors[failed]);
    if (excuse.empty() && !launched.empty() && !lacks)
      excuse = judged.summary + ", but " + results_are_unknown;
  }
  if (is_failure(judged.outcome) && !excuse.empty()) {
    skip(check, excuse);
  } else {
    check = judged;
  }
  // Work out the command that repeats the check. That is needed even if the job has passed, since the caller
  // may still fail it for the libraries that it mapped.
  if (log && (is_failure(check.outcome) || check.id.kind != CheckKind::code_loads)) {
    // Of the late steps, only the first that failed is repeated.
    const size_t kept = std::clamp(failed, first_late, steps.size() - 1);
    steps[first_late] = steps[kept];
    steps.resize(prober_ == Prober::python && failed < early_.size() ? failed + 1 : first_late + 1);
    check.command = probe_command(steps, workspace);
  }
  return run;
}

}  // namespace rockpack
