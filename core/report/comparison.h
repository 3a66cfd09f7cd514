// What has changed between two sets of packages, for `rockpack diff`.
#pragma once

#include "core/report/report.h"

namespace rockpack {

// One side is empty for a thing that is new or gone.
template <class Value>
struct Change {
  std::string name;
  std::optional<Value> before;
  std::optional<Value> after;
};

struct Comparison {
  // `before` is null for a new package, and `after` for one that is gone. The other fields are then empty.
  const Inspection* before = nullptr;
  const Inspection* after = nullptr;

  // The files that differ, with their sizes. A changed file may keep its size.
  std::vector<Change<uint64_t>> files;
  // For each library, the change in its bytes for each GPU.
  std::map<std::string, std::vector<Change<uint64_t>>> device_code;
  std::vector<std::string> lost_gpus;
  std::vector<std::string> new_gpus;
  // The versions of bundled libraries and of the packages that they came from.
  std::vector<Change<std::string>> bundled;
  std::vector<Change<std::string>> requirements;  // Each is named by the package that it asks for.
  std::map<std::string, std::vector<std::string>> lost_symbols;  // By library.
};

// Pairs the packages by name, format, GPU folder, architecture and Python, and compares each pair. The
// inspections must have been made `with_details`, and must outlive the result.
std::vector<Comparison> compare(const std::vector<Inspection>& before, const std::vector<Inspection>& after,
                                const Config& config);

std::vector<Table> text_report(const std::vector<Comparison>& comparisons);
std::string json_report(const std::vector<Comparison>& comparisons);

}  // namespace rockpack
