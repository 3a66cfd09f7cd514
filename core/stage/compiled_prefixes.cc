#include "core/stage/compiled_prefixes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "core/environment/installed_package.h"
#include "rpath/sections.h"

namespace rockpack {
namespace {

// Only constants count: RPATHs are rewritten anyway, and debug information opens nothing.
std::string compiled_prefix(const StagedFile& file, const Payload& payload) {
  if (!file.elf || file.elf->kind == ElfKind::device_code || file.source.empty()) return "";
  std::vector<std::string> prefixes = payload.build_prefixes;
  if (const std::optional<fs::path> conda_prefix = conda_prefix_of(file.source))
    prefixes.push_back(*conda_prefix);
  if (prefixes.empty()) return "";
  for (const Section& section : read_sections(file.content, file.path)) {
    if (!section.has_file_bytes || (section.name != ".rodata" && section.name != ".data")) continue;
    const Content constants = file.content.slice(section.offset, section.size);
    const auto found =
        std::ranges::find_if(prefixes, [&](const std::string& each) { return constants.contains(each); });
    if (found != prefixes.end()) return *found;
  }
  return "";
}

}  // namespace

void warn_of_compiled_prefixes(const StagedPackage& package, Diagnostics& diagnostics) {
  std::vector<std::string> prefixes(package.files().size());
  parallel_for(prefixes.size(), [&](size_t i) {
    prefixes[i] = compiled_prefix(package[package.files()[i]], package.payload());
  });
  std::map<std::string, std::vector<std::string>> files_by_prefix;
  for (size_t i = 0; i < prefixes.size(); ++i)
    if (!prefixes[i].empty())
      files_by_prefix[prefixes[i]].push_back("in " + package[package.files()[i]].path);
  for (const auto& [prefix, files] : files_by_prefix) {
    diagnostics.warning(
        {.message = fmt::format("{}: the path {} is compiled into its binaries", package.name(), prefix),
         .notes = files,
         .help = "they will not find anything there once installed; test what they use it for"});
  }
}

}  // namespace rockpack
