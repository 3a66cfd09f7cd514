#include "core/rocm/libraries.h"

#include "base/lists.h"
#include "base/text.h"

namespace rockpack {

std::string unhashed_name(const std::string& name) {
  constexpr size_t hash_size = 8;
  const size_t end = name.find('.');
  if (end == std::string::npos || end <= hash_size + 1) return name;
  const size_t dash = end - hash_size - 1;
  if (name[dash] != '-' || name.find_first_not_of("0123456789abcdef", dash + 1) != end) return name;
  return name.substr(0, dash) + name.substr(end);
}

LibraryRule rule_for_library(const std::string& name, const Rules& rules) {
  LibraryRule merged{.match = unhashed_name(name), .rocm = false};
  for (const LibraryRule& rule : rules.libraries) {
    if (!matches_glob(rule.match, merged.match)) continue;
    merged.rocm = rule.rocm;
    append(merged.opens, rule.opens);
    append(merged.may_open, rule.may_open);
    append(merged.data, rule.data);
    append(merged.lacks_gpus, rule.lacks_gpus);
    append(merged.only_gpus, rule.only_gpus);
  }
  return merged;
}

bool is_rocm_library(const std::string& name, const Rules& rules) {
  return rule_for_library(name, rules).rocm;
}

bool is_hip_runtime(const std::string& name) { return unhashed_name(name).starts_with("libamdhip64.so"); }

}  // namespace rockpack
