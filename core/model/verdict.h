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

// What a reason that is given to the gate, with --waive or --supersede, is about.
struct Excused {
  enum class Kind { gpu, test, growth };

  Kind kind = Kind::gpu;
  std::string name;  // Of a GPU spec, or a glob of the names of tests.

  auto operator<=>(const Excused&) const = default;
};

// As the flags and statements spell it: "gfx90a", "test:selftest" or "growth".
std::string to_string(const Excused& excused);

using Reasons = std::map<Excused, std::string>;

// One package on all of them.
struct Judgement {
  std::vector<GpuVerdict> verdicts;
  // The waivers and supersessions that these verdicts used.
  Reasons waivers;
  Reasons supersessions;

  bool released() const;
};

}  // namespace rockpack
