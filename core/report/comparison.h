// What has changed between two sets of packages.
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
  // One of them is null for a package that is new or gone, and the rest is then empty.
  const Inspection* before = nullptr;
  const Inspection* after = nullptr;

  std::vector<Change<uint64_t>> files;  // With their sizes, which may be equal if the bytes are not.
  std::map<std::string, std::vector<Change<uint64_t>>> device_code;  // By library; the names are GPUs.
  std::vector<std::string> lost_gpus;
  std::vector<std::string> new_gpus;
  std::vector<Change<std::string>> bundled;       // The versions of libraries, and of their packages.
  std::vector<Change<std::string>> requirements;  // By the name that they ask for.
  std::map<std::string, std::vector<std::string>> lost_symbols;  // By library.
};

// The inspections need their details.
std::vector<Comparison> compare(const std::vector<Inspection>& before, const std::vector<Inspection>& after,
                                const Config& config);

std::vector<Table> text_report(const std::vector<Comparison>& comparisons);
std::string json_report(const std::vector<Comparison>& comparisons);

}  // namespace rockpack
