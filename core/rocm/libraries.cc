#include "core/rocm/libraries.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/layout.h"
#include "core/rocm/rules.h"

namespace rockpack {
namespace {

constexpr std::string_view devel_suffix = "-devel";

}  // namespace

std::string unhashed_name(const std::string& name) {
  constexpr size_t hash_size = 8;
  // auditwheel puts the hash before the first dot, and rockpack puts it before ".so".
  for (const size_t end : {name.find('.'), name.find(".so")}) {
    if (end == std::string::npos || end <= hash_size + 1) continue;
    const size_t dash = end - hash_size - 1;
    if (name[dash] == '-' && name.find_first_not_of("0123456789abcdef", dash + 1) == end)
      return name.substr(0, dash) + name.substr(end);
  }
  return name;
}

LibraryRule rule_for_library(const std::string& name, const Rules& rules) {
  LibraryRule merged{.match = unhashed_name(name), .rocm = false};
  for (const LibraryRule& rule : rules.libraries) {
    if (!matches_glob(rule.match, merged.match)) continue;
    merged.rocm = rule.rocm;
    append(merged.opens, rule.opens);
    append(merged.may_open, rule.may_open);
    append(merged.data, rule.data);
    append(merged.required_data, rule.required_data);
    append(merged.headers, rule.headers);
    for (const auto& [variable, setting] : rule.environment) merged.environment[variable] = setting;
    merged.partial = merged.partial || rule.partial;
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

// A config's rules do not count, since they are mostly about the user's own libraries.
bool is_gpu_library(const std::string& name) {
  const std::string plain = unhashed_name(name);
  return matches_any_glob(rocm_layout().gpu_libraries.others, plain) ||
         (is_rocm_library(plain, builtin_rules()) &&
          !matches_any_glob(rocm_layout().gpu_libraries.except, plain));
}

std::vector<std::string> privately_needed_system_libraries(const ElfInfo& elf, const Rules& rules) {
  const auto is_private = [](const std::string& version) {
    return version.find("PRIVATE") != std::string::npos;
  };
  std::vector<std::string> names;
  for (const VersionNeed& need : elf.version_needs)
    if (matches_any_glob(rules.host_libraries, need.library) &&
        std::ranges::any_of(need.versions, is_private))
      names.push_back(need.library);
  return names;
}

bool names_file(const std::string& glob, const std::string& path) {
  const fs::path whole = "/" + path;
  const std::vector<std::string> globs = {"*/" + glob, "*/" + glob + "/"};
  return matches_any_glob(globs, whole) ||
         matches_any_glob(globs, whole.parent_path() / unhashed_name(whole.filename()));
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

std::optional<MajorMinor> release_of_hip_header(const Content& header) {
  std::map<std::string, std::string> macros;
  for (const std::string& line : split(header.text(), "\r\n"))
    if (const std::vector<std::string> words = split(line, " \t"); words.size() >= 3 && words[0] == "#define")
      macros[words[1]] = words[2];
  return parse_major_minor(macros["HIP_VERSION_MAJOR"] + "." + macros["HIP_VERSION_MINOR"]);
}

std::string version_in_name(const std::string& library) {
  const size_t suffix = library.find(".so.");
  return suffix == std::string::npos ? "" : library.substr(suffix + 4);
}

Component find_component(const std::string& text, const Rules& rules) {
  const size_t at = std::min(text.find('@'), text.size());
  const std::string name = text.substr(0, at);
  const bool is_devel = name.ends_with(devel_suffix);
  const std::string wanted = name.substr(0, name.size() - (is_devel ? devel_suffix.size() : 0));
  const std::string version = text.substr(std::min(at + 1, text.size()));
  if (at < text.size() && !try_parse_version(version))
    throw Error(
        Diagnostic{.message = text + " has no version after its @", .help = "write it as in rocblas@5"},
        ExitCode::usage);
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
  const bool is_headers_alone = merged.libraries.empty() && merged.files.empty();
  if (!merged.name.empty()) return {merged, is_devel || is_headers_alone, version};
  const std::string nearest = nearest_spelling(wanted, known);
  throw Error(Diagnostic{.message = "there is no component " + name,
                         .notes = {"each of these also has a -devel form: " + join(known, ", ")},
                         .help = nearest.empty()
                                     ? "describe it under `rules: components:`"
                                     : fmt::format("did you mean {}?", nearest + name.substr(wanted.size()))},
              ExitCode::usage);
}

}  // namespace rockpack
