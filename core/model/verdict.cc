#include "core/model/verdict.h"

#include <algorithm>
#include <array>

namespace rockpack {

std::string to_string(Verdict verdict) {
  constexpr std::array names{"passed",  "not_required", "superseded", "waived",  "held",
                             "not_run", "timed_out",    "failed",     "changed", "build_failed"};
  return names.at(static_cast<size_t>(verdict));
}

bool Judgement::released() const {
  return std::ranges::all_of(verdicts,
                             [](const GpuVerdict& each) { return each.verdict <= Verdict::waived; });
}

}  // namespace rockpack
