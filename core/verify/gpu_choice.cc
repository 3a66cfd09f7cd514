#include "core/verify/gpu_choice.h"

#include <algorithm>

#include "core/verify/gpu_survey.h"

namespace rockpack {

std::optional<std::vector<GpuSpec>> choose_gpus(const ArtifactRecord& record,
                                                const std::vector<GpuSpec>& asked, const Rules& rules) {
  const std::vector<GpuSpec> own = parse_gpu_specs(record.gpus, rules);
  if (asked.empty()) return own;
  if (own.empty()) return asked;
  std::vector<GpuSpec> chosen;
  for (GpuSpec entry : asked) {
    std::erase_if(entry.targets, [&](const std::string& target) {
      return std::ranges::none_of(own, [&](const GpuSpec& built) { return is_member(built, target, rules); });
    });
    if (!entry.targets.empty()) chosen.push_back(entry);
  }
  return chosen.empty() ? std::nullopt : std::optional(chosen);
}

}  // namespace rockpack
