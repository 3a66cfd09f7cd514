#include "core/verify/stand_in.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

// Its own and its generic targets'. With none, the stand-in takes any code that HIP gives it.
std::string machines_of(const std::string& processor, const Rules& rules) {
  std::vector<std::string> machines;
  bool has_own = false;
  for (const GpuRule& gpu : rules.gpus) {
    if (gpu.machine == 0 || (gpu.name != processor && std::ranges::count(gpu.covers, processor) == 0))
      continue;
    has_own |= gpu.name == processor;
    machines.push_back(std::to_string(gpu.machine));
  }
  return has_own ? join(machines, " ") : "0";
}

// "9.0.10" for gfx90a.
std::string version_of(const std::string& processor) {
  const size_t size = processor.size();
  const auto digit = [&](size_t index) {
    return std::strtol(processor.substr(index, 1).c_str(), nullptr, 16);
  };
  return size < 6 ? ""
                  : fmt::format("{}.{}.{}", processor.substr(3, size - 5), digit(size - 2), digit(size - 1));
}

}  // namespace

std::string stand_in_target(const std::string& target, const Rules& rules) {
  const std::string processor = processor_of(target);
  std::string id = processor;
  for (const auto& [feature, usual] : {std::pair<std::string, char>("sramecc", '+'), {"xnack", '-'}}) {
    const auto has_it = [&, &name = feature](const GpuRule& gpu) {
      return gpu.name == processor && std::ranges::count(gpu.features, name) > 0;
    };
    const size_t stated = target.find(feature);
    if (std::ranges::any_of(rules.gpus, has_it))
      id += ":" + feature + (stated == std::string::npos ? usual : target.at(stated + feature.size()));
  }
  return id;
}

fs::path stand_in_path() { return own_libexec() / "librockpack-nullgpu.so"; }

Variables stand_in_variables(const std::string& target, const Workspace& workspace) {
  const Rules& rules = workspace.rules();
  // LD_PRELOAD cannot hold a path with a space, so the loader finds it by name.
  std::vector<std::string> folders(workspace.host.library_path.begin(), workspace.host.library_path.end());
  folders.push_back(stand_in_path().parent_path());
  Variables variables = {{"LD_PRELOAD", stand_in_path().filename()},
                         {"LD_LIBRARY_PATH", join(folders, ":")},
                         {"NULLGPU_TARGET", stand_in_target(target, rules)},
                         {"NULLGPU_MACHINES", machines_of(processor_of(target), rules)},
                         // A host's loader would otherwise choose the code for this machine's real GPU.
                         {"HSA_OVERRIDE_GFX_VERSION", version_of(processor_of(target))}};
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"})
    variables[name] = "";
  return variables;
}

StandInLog::StandInLog(Workspace& workspace, Enclosure& enclosure)
    : file_(workspace.scratch_path("stand-in.log")) {
  write_file(file_, "");
  enclosure.variables["NULLGPU_LOG"] = file_;
}

std::vector<std::string> StandInLog::lines_after(const std::string& start) const {
  std::vector<std::string> found;
  std::ifstream lines(file_);
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with(start)) add_once(found, line.substr(start.size()));
  return found;
}

bool StandInLog::has_started() const { return !lines_after("init ").empty(); }

std::set<std::string> StandInLog::lacks() const {
  const std::vector<std::string> all = lines_after("lacks ");
  return {all.begin(), all.end()};
}

std::string StandInLog::excuse(const std::set<std::string>& harmless_lacks) const {
  std::vector<std::string> lacking = lines_after("lacks ");
  std::erase_if(lacking, [&](const std::string& each) { return harmless_lacks.contains(each); });
  return lacking.empty() ? "" : "the runtime asked for what the stand-in GPU lacks: " + join(lacking, ", ");
}

}  // namespace rockpack
