// The verdict on one package for one GPU entry, from its own evidence.
#pragma once

#include "core/gate/gate.h"

namespace rockpack {

struct CellQuestion {
  const Candidate& candidate;
  std::string gpu;
  Level require;
  std::vector<TestConfig> tests;  // Those that the config has for this package.
  const GatePolicy& policy;
  const Rules& rules;
};

// Adds the cell to `judgement`, with the waivers and supersessions that it uses.
void judge_cell(const CellQuestion& question, Judgement& judgement);

}  // namespace rockpack
