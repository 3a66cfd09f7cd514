// A list of the probe's steps for one GPU, real or stand-in. Each step comes with a phrase, its action, that
// describes it in an error message.
#pragma once

#include "core/verify/probe_run.h"

namespace rockpack {

// What a probe needs in order to use one GPU.
struct Device {
  Level level = Level::gpu;
  std::string target;
  ProbeStep runtime;                // The step that loads HIP or the CUDA driver.
  bool has_system_runtime = false;  // The package brings and needs no runtime, so this machine's is used.
  Variables variables;              // They hide the other devices, so this one has the number 0.
  Enclosure enclosure;
  bool is_hardware = false;
  // The features that HIP asked the stand-in for in vain, and started without. They do not excuse a later
  // failure.
  std::vector<std::string> harmless_lacks;
  // The home folder of the process in which HIP first started. Empty at the gpu level.
  fs::path first_home;

  Check new_check(CheckId id, std::string summary) const;
};

// Puts `env NAME=VALUE ...` in front of the command, if there are any variables.
std::vector<std::string> with_variables(const Variables& variables, const std::vector<std::string>& command);

class DeviceJob {
 public:
  // If `starts_runtime` is false, the job does not load the runtime, and the steps have to find the GPU
  // themselves.
  explicit DeviceJob(bool starts_runtime = true) : starts_runtime_(starts_runtime) {}
  // Adds steps that run before the runtime is loaded, as they would in a user's process. The order matters,
  // since a library that is loaded first can capture the runtime's calls, as one with its own LLVM does
  // comgr's.
  void begin_with(const std::vector<ProbeStep>& steps, Prober prober, const Workspace& workspace);
  // An early step comes before the runtime is loaded.
  void add_early(ProbeStep step, std::string action);
  void add(ProbeStep step, std::string action);
  // Adds a step that loads each of the file's code objects for this device, up to `most` of them, and returns
  // how many it added. The code objects are written to `folder`.
  size_t add_code(const PackageFile& file, const Device& device, const fs::path& folder, const Rules& rules,
                  size_t most = SIZE_MAX);

  // Runs the probe. Each action that fails adds one error to the check. If the failure is due to this machine
  // or to the stand-in, the check becomes "not run" instead.
  ProbeRun run(Workspace& workspace, const Device& device, Check& check) const;

 private:
  using Step = std::pair<ProbeStep, std::string>;

  bool starts_runtime_;
  Prober prober_ = Prober::probe;
  std::vector<Step> early_;
  std::vector<Step> late_;
};

}  // namespace rockpack
