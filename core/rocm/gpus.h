// GPU targets and families, as users name them.
#pragma once

#include <string>
#include <vector>

#include "core/model/gpu.h"
#include "core/model/rules.h"

namespace rockpack {

// Parses the GPUs that a user names: targets, products and families, in any letter case. Each word may be a
// list, separated by commas, semicolons or spaces. A minus before a name takes that GPU out of the families
// in the list. An unknown name is a usage error.
std::vector<GpuSpec> parse_gpu_specs(const std::vector<std::string>& words, const Rules& rules);

// The targets that a spec stands for. Unlike parse_gpu_specs, it returns an empty list for a name that these
// rules do not know, such as a family that only another config defines.
std::vector<std::string> known_targets(const std::string& spec, const Rules& rules);

// The AMD targets of all the specs, each once.
std::vector<std::string> amd_targets(const std::vector<GpuSpec>& specs);

// "gfx90a" of "gfx90a:xnack+".
std::string processor_of(const std::string& target);

// Adds ":xnack-" to a target that does not state xnack, since the driver has it off by default.
std::string with_default_xnack(const std::string& gpu_target);

// Whether code that was built for one target id runs on a GPU with another. It takes account of generic
// targets, SPIR-V, xnack and sramecc. A feature that either side leaves out matches both settings.
bool code_runs_on(const std::string& code_target, const std::string& gpu_target, const Rules& rules);

// Whether a run on this device counts as a run for the spec. For the spec `any`, the device must be an AMD
// GPU that one of the spec's targets runs on, or any AMD GPU if the spec has no targets.
bool is_member(const GpuSpec& spec, const std::string& device_target, const Rules& rules);

// Whether `pattern`, which is a glob or anything that --gpu takes, includes `gpu_target`.
bool names_gpu(const std::string& pattern, const std::string& gpu_target, const Rules& rules);

}  // namespace rockpack
