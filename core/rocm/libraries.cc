#include "core/rocm/libraries.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/layout.h"

namespace rockpack {
namespace {

constexpr std::string_view devel_suffix = "-devel";

}  // namespace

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

bool is_hip_runtime(const std::string& name) {
  return unhashed_name(name).starts_with(rocm_layout().hip.library);
}

std::vector<std::string> versions_opened_by(const Content& opener, const std::string& glob,
                                            std::vector<std::string> installed) {
  const auto is_mentioned = [&](const std::string& name) { return opener.contains(name + '\0'); };
  std::erase_if(installed, std::not_fn(is_mentioned));
  for (int major = 1; installed.empty() && glob.ends_with(".so*") && major <= 9; ++major)
    if (const std::string name = fmt::format("{}.{}", glob.substr(0, glob.size() - 1), major);
        is_mentioned(name))
      return {name};
  return installed;
}

bool is_devel_component(const std::string& name) { return name.ends_with(devel_suffix); }

ComponentRule find_component(const std::string& name, const Rules& rules) {
  const std::string wanted =
      name.substr(0, name.size() - (is_devel_component(name) ? devel_suffix.size() : 0));
  ComponentRule merged;
  std::vector<std::string> known;
  for (const ComponentRule& rule : rules.components) {
    known.push_back(rule.name);
    if (to_lower(rule.name) != to_lower(wanted)) continue;
    merged.name = rule.name;
    std::ranges::copy(rule.libraries, std::back_inserter(merged.libraries));
    std::ranges::copy(rule.files, std::back_inserter(merged.files));
    std::ranges::copy(rule.devel, std::back_inserter(merged.devel));
  }
  if (!merged.name.empty()) return merged;
  const std::string nearest = nearest_spelling(wanted, known);
  throw Error(Diagnostic{.message = "there is no component " + name,
                         .notes = {"each of these also has a -devel form: " + join(known, ", ")},
                         .help = nearest.empty()
                                     ? "describe it under `rules: components:`"
                                     : fmt::format("did you mean {}?", nearest + name.substr(wanted.size()))},
              ExitCode::usage);
}

}  // namespace rockpack
