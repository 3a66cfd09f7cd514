// GPU targets and families, as users name them.
#pragma once

#include <string>
#include <vector>

#include "core/rocm/rules.h"

namespace rockpack {

// One item of --gpu or `gpus:`.
struct GpuSpec {
  std::string name;                  // In its standard spelling: gfx110X-all, gfx90a:xnack+, sm_90.
  std::vector<std::string> targets;  // Its members, the GPUs that a generic target covers, or itself.
};

// Each word may be a list, joined by commas, semicolons or spaces. An unknown name is a usage error.
std::vector<GpuSpec> parse_gpu_specs(const std::vector<std::string>& words, const Rules& rules);

// The AMD targets of all the entries, each once.
std::vector<std::string> amd_targets(const std::vector<GpuSpec>& entries);

// "gfx90a" of "gfx90a:xnack+".
std::string processor_of(const std::string& target);

// Whether code built for one target id runs on another: generic targets, xnack and sramecc count. A feature
// that either leaves out matches both settings.
bool code_runs_on(const std::string& code_target, const std::string& gpu_target, const Rules& rules);

// Whether `pattern`, which is a glob or anything that --gpu takes, includes `gpu_target`.
bool names_gpu(const std::string& pattern, const std::string& gpu_target, const Rules& rules);

}  // namespace rockpack
