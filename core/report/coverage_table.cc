#include "core/report/coverage_table.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "core/rocm/coverage.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

using State = CoverageCell::State;

// Each GPU that the package was built for, with the target id that was asked for.
std::map<std::string, std::string> wanted_targets(const Inspection& inspection, const Rules& rules) {
  std::map<std::string, std::string> wanted;
  if (!inspection.record) return wanted;
  for (const GpuSpec& spec : parse_gpu_specs(inspection.record->gpus, rules)) {
    for (const std::string& target : spec.targets) wanted[processor_of(target)] = target;
  }
  return wanted;
}

}  // namespace

std::map<std::string, uint64_t> bytes_by_gpu(const std::map<std::string, uint64_t>& bytes_by_target) {
  std::map<std::string, uint64_t> sums;
  for (const auto& [target, bytes] : bytes_by_target) sums[processor_of(target)] += bytes;
  return sums;
}

CoverageTable coverage_table(const Inspection& inspection, const Config& config) {
  const Terms& terms = inspection.terms(config);
  const std::vector<CoverageRow> rows = coverage_rows(inspection.with_device_code(), terms.rules);
  const std::map<std::string, std::string> wanted = wanted_targets(inspection, terms.rules);
  std::set<std::string> gpus;
  for (const auto& [gpu, target] : wanted) gpus.insert(gpu);
  for (const CoverageRow& row : rows) {
    for (const auto& [target, bytes] : row.bytes_by_target) gpus.insert(processor_of(target));
  }

  CoverageTable table{.gpus = {gpus.begin(), gpus.end()}};
  // Sorting by length puts gfx90a before gfx1030.
  std::ranges::stable_sort(table.gpus, {}, &std::string::size);
  for (const CoverageRow& row : rows) {
    std::map<std::string, uint64_t> bytes = bytes_by_gpu(row.bytes_by_target);
    table.rows.push_back({.name = row.name + row.qualifier()});
    for (const std::string& gpu : table.gpus) {
      const std::string& target = wanted.contains(gpu) ? wanted.at(gpu) : gpu;
      State state = wanted.contains(gpu) ? State::missing : State::absent;
      if (is_excused(row, target, terms)) state = State::excused;
      if (bytes.contains(gpu)) state = State::partial;
      if (covers(row, target, terms.rules)) state = State::covered;
      table.rows.back().cells.push_back({state, bytes[gpu]});
    }
  }
  return table;
}

std::string to_string(State state) {
  constexpr std::array names = {"covered", "partial", "excused", "missing", "absent"};
  return names[static_cast<size_t>(state)];
}

std::string to_text(const CoverageCell& cell) {
  if (cell.state == State::covered) return cell.bytes > 0 ? format_size(cell.bytes) : "shared";
  if (cell.state == State::partial) return format_size(cell.bytes) + " (partial)";
  return cell.state == State::absent ? "-" : to_string(cell.state);
}

}  // namespace rockpack
