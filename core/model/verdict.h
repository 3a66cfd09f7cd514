// What the gate decides, and a statement records.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace rockpack {

// From best to worst. The first four let a package out.
enum class Verdict {
  passed,
  not_required,
  superseded,
  waived,
  held,  // A package that it goes with is held back or missing.
  not_run,
  timed_out,
  failed,
  changed,
  build_failed,
};

std::string to_string(Verdict verdict);
// One that a later release added counts as held.
Verdict parse_verdict(const std::string& name);

// One package on one GPU spec.
struct GpuVerdict {
  std::string gpu;
  Verdict verdict = Verdict::passed;
  std::string reason;
  // For each target of the spec, the best that it has passed on: hardware, emulated, dispatch or none.
  std::map<std::string, std::string> members;
};

using ReasonsByGpu = std::map<std::string, std::string>;

// One package on all of them.
struct Judgement {
  std::vector<GpuVerdict> verdicts;
  // The waivers and supersessions that these verdicts used.
  ReasonsByGpu waivers;
  ReasonsByGpu supersessions;

  bool released() const;
};

}  // namespace rockpack
