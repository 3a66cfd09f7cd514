#include "core/verify/gpu_choice.h"

#include <algorithm>

#include "core/verify/gpu_survey.h"

namespace rockpack {

std::optional<std::vector<GpuEntry>> choose_gpus(const ArtifactRecord& record,
                                                 const std::vector<GpuEntry>& asked, const Rules& rules) {
  const std::vector<GpuEntry> own = parse_gpu_entries(record.gpus, rules);
  if (asked.empty()) return own;
  if (own.empty()) return asked;
  std::vector<GpuEntry> chosen;
  for (GpuEntry entry : asked) {
    std::erase_if(entry.targets, [&](const std::string& target) {
      return std::ranges::none_of(own,
                                  [&](const GpuEntry& built) { return is_member(built, target, rules); });
    });
    if (!entry.targets.empty()) chosen.push_back(entry);
  }
  return chosen.empty() ? std::nullopt : std::optional(chosen);
}

}  // namespace rockpack
