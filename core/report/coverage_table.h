// The table that shows which of a package's libraries have code for which GPUs.
#pragma once

#include "core/report/inspection.h"

namespace rockpack {

struct CoverageCell {
  enum class State {
    covered,  // It may have no bytes of its own, if generic code covers the GPU.
    partial,  // Only some of the library's bundles have the GPU, or only one xnack mode is covered.
    excused,  // Left out on purpose, or waived.
    missing,  // A hole: the package was built for this GPU, but the library has no code for it.
    absent,   // The library has no code for this GPU, and the package was not built for it.
  };

  State state = State::absent;
  uint64_t bytes = 0;
};

struct CoverageTable {
  struct Row {
    std::string name;
    std::vector<CoverageCell> cells;
  };

  // The columns: the GPUs that any row has code for, and those that the package was built for.
  std::vector<std::string> gpus;
  std::vector<Row> rows;
};

CoverageTable coverage_table(const Inspection& inspection, const Config& config);

// Sums the target ids of one GPU, such as gfx90a:xnack+ and gfx90a:xnack-.
std::map<std::string, uint64_t> bytes_by_gpu(const std::map<std::string, uint64_t>& bytes_by_target);

std::string to_string(CoverageCell::State state);
// The text that a table shows in the cell.
std::string to_text(const CoverageCell& cell);

}  // namespace rockpack
