#include "core/model/verdict.h"

#include <algorithm>
#include <array>

namespace rockpack {
namespace {

constexpr std::array names{"passed",  "not_required", "superseded", "waived",  "held",
                           "not_run", "timed_out",    "failed",     "changed", "build_failed"};

}  // namespace

std::string to_string(Verdict verdict) { return names.at(static_cast<size_t>(verdict)); }

Verdict parse_verdict(const std::string& name) {
  const auto* found = std::ranges::find(names, name);
  return found == names.end() ? Verdict::held : static_cast<Verdict>(found - names.begin());
}

std::string to_string(const Excused& excused) {
  if (excused.kind == Excused::Kind::growth) return "growth";
  return (excused.kind == Excused::Kind::test ? "test:" : "") + excused.name;
}

bool Judgement::released() const {
  return std::ranges::all_of(verdicts,
                             [](const GpuVerdict& each) { return each.verdict <= Verdict::waived; });
}

}  // namespace rockpack
