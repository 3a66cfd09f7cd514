// What `rockpack doctor` reports: which levels this machine can run, and what keeps it from the others.

#include <fmt/core.h>

#include "base/text.h"
#include "core/environment/gpu_nodes.h"
#include "core/verify/machine.h"
#include "core/verify/probe_run.h"
#include "core/verify/stand_in.h"

namespace rockpack {
namespace {

Capability load_capability() {
  if (!find_program(probe_path()))
    return {"load", false,
            fmt::format("the probe is not at {}; install rockpack whole", probe_path().string())};
  const fs::path folder = fs::temp_directory_path();
  if (const std::string fault = why_machine_is_unfit(folder); !fault.empty()) return {"load", false, fault};
  return {"load", true,
          fmt::format("{} packages, in {} ({} free)", architecture_name(*own_elf()), folder.string(),
                      format_size(fs::space(folder).available))};
}

Capability import_capability(Environment& environment) {
  const std::optional<Python> python = environment.pythons().find({});
  if (!python) return {"imports", false, "no Python is on PATH; name one with --python"};
  return {"imports", true,
          fmt::format("Python {} ({})", to_string(python->version), python->executable.string())};
}

Capability dispatch_capability() {
  if (!fs::exists(stand_in_path()))
    return {"dispatch", false,
            fmt::format("the stand-in GPU is not at {}; install rockpack whole", stand_in_path().string())};
  return {"dispatch", true, "any AMD target, on a stand-in GPU that executes no instructions"};
}

std::vector<Capability> gpu_capabilities(const Config& config) {
  const bool is_overridden = !environment_variable("HSA_OVERRIDE_GFX_VERSION").empty();
  std::vector<Capability> capabilities;
  for (const GpuNode& node : amd_gpu_nodes()) {
    if (node.obstacle.empty()) {
      capabilities.push_back(
          {"gpu", true,
           fmt::format("{} ({}){}", node.target, amd_driver_version(),
                       is_overridden ? "; emulated while HSA_OVERRIDE_GFX_VERSION is set" : "")});
    } else {
      capabilities.push_back(
          {"gpu", false,
           fmt::format("{}: {}; join the render group, or give the container /dev/kfd and /dev/dri",
                       node.target, node.obstacle)});
    }
  }
  if (const std::string driver = nvidia_driver_version(); !driver.empty())
    capabilities.push_back({"gpu", true, fmt::format("sm_ targets only ({})", driver)});
  if (!config.verify.launcher.empty())
    capabilities.push_back(
        {"gpu", true, "whatever the launcher shows: " + join(config.verify.launcher, " ")});
  if (capabilities.empty())
    capabilities.push_back(
        {"gpu", false,
         "no GPU driver lists a device; use a GPU runner, --slurm, or an emulator as --launcher"});
  return capabilities;
}

}  // namespace

std::vector<Capability> find_capabilities(const Config& config, Environment& environment) {
  const Capability load = load_capability();
  std::vector<Capability> capabilities = {{"static", true, "packages of any architecture"}, load};
  std::vector<Capability> after_load = gpu_capabilities(config);
  after_load.insert(after_load.begin(), {import_capability(environment), dispatch_capability()});
  for (const Capability& capability : after_load)
    capabilities.push_back(load.available || !capability.available
                               ? capability
                               : Capability{capability.name, false, "it needs the load level"});
  const std::optional<fs::path> srun = find_program("srun");
  capabilities.push_back({"slurm", srun.has_value(),
                          srun ? srun->string() + "; the cluster was not asked" : "srun is not on PATH"});
  return capabilities;
}

}  // namespace rockpack
