// GPU targets and families, as users name them.
#pragma once

#include <string>
#include <vector>

#include "core/model/gpu.h"
#include "core/model/rules.h"

namespace rockpack {

// Each word may be a list, joined by commas, semicolons or spaces. A minus before a name takes it out of the
// families in the list. An unknown name is a usage error.
std::vector<GpuSpec> parse_gpu_specs(const std::vector<std::string>& words, const Rules& rules);

// None for a family that only another config defines.
std::vector<std::string> known_targets(const std::string& spec, const Rules& rules);

// The AMD targets of all the specs, each once.
std::vector<std::string> amd_targets(const std::vector<GpuSpec>& specs);

// "gfx90a" of "gfx90a:xnack+".
std::string processor_of(const std::string& target);

// The driver has xnack off unless it is asked for.
std::string with_default_xnack(const std::string& gpu_target);

// Whether code built for one target id runs on another: generic targets, xnack and sramecc count. A feature
// that either leaves out matches both settings.
bool code_runs_on(const std::string& code_target, const std::string& gpu_target, const Rules& rules);

// Whether a run on this device counts for the spec. For `any` that is an AMD GPU that one of the spec's
// targets runs on, or every AMD GPU if it has none.
bool is_member(const GpuSpec& spec, const std::string& device_target, const Rules& rules);

// Whether `pattern`, which is a glob or anything that --gpu takes, includes `gpu_target`.
bool names_gpu(const std::string& pattern, const std::string& gpu_target, const Rules& rules);

}  // namespace rockpack
