// GPU targets and families, as users name them.
#pragma once

#include <string>
#include <vector>

#include "core/config/rules.h"

namespace rockpack {

// One item of --gpu or `gpus:`.
struct GpuEntry {
  std::string name;                  // In its standard spelling: gfx110X-all, gfx90a:xnack+, sm_90.
  std::vector<std::string> targets;  // Its members, or itself.
};

// Each word may be a list, joined by commas, semicolons or spaces. An unknown name is a usage error.
std::vector<GpuEntry> parse_gpu_entries(const std::vector<std::string>& words, const Rules& rules);

// Whether code built for one target id runs on another: generic targets, xnack and sramecc count.
bool code_runs_on(const std::string& code_target, const std::string& gpu_target, const Rules& rules);

}  // namespace rockpack
