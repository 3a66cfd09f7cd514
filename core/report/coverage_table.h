// The table of library by GPU.
#pragma once

#include "core/report/inspection.h"

namespace rockpack {

struct CoverageCell {
  enum class State {
    covered,  // With no bytes of its own if generic code covers it.
    partial,  // Only some of its bundles, or only one xnack mode.
    excused,  // Left out on purpose, or waived.
    missing,  // The package was built for this GPU.
    absent,   // Nobody asked for it.
  };

  State state = State::absent;
  uint64_t bytes = 0;
};

struct CoverageTable {
  struct Row {
    std::string name;
    std::vector<CoverageCell> cells;
  };

  std::vector<std::string> gpus;  // Those that any row has, and those that the package was built for.
  std::vector<Row> rows;
};

CoverageTable coverage_table(const Inspection& inspection, const Config& config);

// Sums the target ids of one GPU, such as gfx90a:xnack+ and gfx90a:xnack-.
std::map<std::string, uint64_t> bytes_by_gpu(const std::map<std::string, uint64_t>& bytes_by_target);

std::string to_string(CoverageCell::State state);
// What a table shows in it.
std::string to_text(const CoverageCell& cell);

}  // namespace rockpack
