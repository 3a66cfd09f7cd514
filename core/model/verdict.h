// The verdicts of the gate, which a signed statement records.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace rockpack {

// These are ordered from best to worst, and code compares them. The first four let a package out.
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
// An unknown name, which a later release may have added, counts as `held`.
Verdict parse_verdict(const std::string& name);

// The verdict on one package for one GPU spec.
struct GpuVerdict {
  std::string gpu;
  Verdict verdict = Verdict::passed;
  std::string reason;
  // For each target of the spec, the best that it has passed on: hardware, emulated, dispatch or none.
  std::map<std::string, std::string> members;
};

// The subject of a --waive or --supersede flag: the part before `=REASON`.
struct Excused {
  enum class Kind { gpu, test, growth };

  Kind kind = Kind::gpu;
  std::string name;  // The name of a GPU spec, or a glob of test names.

  auto operator<=>(const Excused&) const = default;
};

// As the flags and statements spell it: "gfx90a", "test:selftest" or "growth".
std::string to_string(const Excused& excused);

using Reasons = std::map<Excused, std::string>;

// The verdicts on one package, one for each of its GPU specs.
struct Judgement {
  std::vector<GpuVerdict> verdicts;
  // The waivers and supersessions that these verdicts used.
  Reasons waivers;
  Reasons supersessions;

  bool released() const;
};

}  // namespace rockpack
