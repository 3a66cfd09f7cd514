// Steps on one device, real or not, each with the words for what it does.
#pragma once

#include "core/verify/probe_run.h"

namespace rockpack {

// How a probe gets at one device.
struct Device {
  Level level = Level::gpu;
  std::string target;
  ProbeStep runtime;                // Opens it.
  bool has_system_runtime = false;  // The package asks for none, so it is tried on this machine's.
  Variables variables;              // They hide the other devices, so this one has the number 0.
  Enclosure enclosure;
  bool is_hardware = false;
  // What the stand-in lacks and HIP starts without. A failure is not put down to these.
  std::vector<std::string> harmless_lacks;

  Check new_check(CheckId id, std::string summary) const;
};

// The command behind `env`, if there are any.
std::vector<std::string> with_variables(const Variables& variables, const std::vector<std::string>& command);

class DeviceJob {
 public:
  // With no runtime, the steps find the device for themselves.
  explicit DeviceJob(bool starts_runtime = true) : starts_runtime_(starts_runtime) {}
  // These come first, as in a user's process. A library that is loaded before the runtime can take its calls.
  void begin_with(const std::vector<ProbeStep>& steps, Prober prober, const Workspace& workspace);
  // An early step comes before the runtime is loaded.
  void add_early(ProbeStep step, std::string action);
  void add(ProbeStep step, std::string action);
  // Adds a step for each of the file's code objects that the device runs, or for the first few. Returns their
  // count.
  size_t add_code(const PackageFile& file, const Device& device, const fs::path& folder, const Rules& rules,
                  size_t most = SIZE_MAX);

  // Fails the check for the first step of each action that fails, or skips it if the fault is ours.
  ProbeRun run(Workspace& workspace, const Device& device, Check& check) const;

 private:
  using Step = std::pair<ProbeStep, std::string>;

  bool starts_runtime_;
  Prober prober_ = Prober::probe;
  std::vector<Step> early_;
  std::vector<Step> late_;
};

}  // namespace rockpack
