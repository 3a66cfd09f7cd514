#include "core/rocm/tensile.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/rocm/layout.h"
#include "core/rocm/target_files.h"
#include "formats/tensile.h"
#include "rpath/sections.h"

namespace rockpack {
namespace {

// The two files that a part needs: its description and its code. A "fallback" part has kernels that were
// compiled from source, with one description for all GPUs and a code object for each.
std::vector<std::string> files_of_part(const std::string& part, const std::string& processor) {
  return {part + ".dat", part.ends_with("fallback") ? part + "_" + processor + "*.hsaco" : part + ".co"};
}

// Reading an index takes about ten times its size in memory, so a larger one is read only if it is lazy.
constexpr uint64_t largest_whole_index = uint64_t{8} << 20;

// The first byte of a MessagePack map.
bool is_map_marker(unsigned char byte) { return byte >> 4 == 8 || byte == 0xde || byte == 0xdf; }

// Reads an index, and notes in `gaps` if it is damaged or in an unknown form. A lazy index exists to name
// other files, so one that has strings but no such names must be in a new layout. An index that is not lazy
// describes all of its kernels itself, and is accepted unread if it is YAML or very large.
std::optional<TensileIndex> read_index(const Content& content, const std::string& name, bool is_lazy,
                                       TensileGaps& gaps) {
  if (!is_lazy && content.size() > 0 && (name.ends_with(".yaml") || content.size() > largest_whole_index))
    return TensileIndex();
  try {
    const bool may_be_map = name.ends_with(compressed_index_suffix) ||
                            (content.size() > 0 && is_map_marker(content.read(0, 1)[0]));
    std::optional<TensileIndex> index =
        is_lazy || may_be_map ? read_tensile_index(content, name) : std::nullopt;
    if (index && is_lazy && index->has_text && index->parts.empty() && index->code_objects.empty())
      index.reset();
    if (!index) gaps.unknown.push_back(name);
    return index;
  } catch (const Error& error) {
    gaps.damaged.emplace_back(error.what());
    return std::nullopt;
  }
}

}  // namespace

std::vector<std::string> always_opened_by(const Content& library, const std::string& name) {
  const Content constants = read_constants(library, name);
  std::vector<std::string> globs;
  for (const auto& [text, glob] : rocm_layout().tensile.always_opened)
    if (constants.contains(text)) globs.push_back(glob);
  return globs;
}

TensileGaps find_tensile_gaps(const TensileFolder& folder, const std::string& gpu_target,
                              const Rules& rules) {
  const RocmLayout::Tensile& tensile = rocm_layout().tensile;
  const std::string processor = processor_of(gpu_target);
  const auto serves = [&](const std::string& path) {
    const std::vector<std::string> targets = targets_in_path(path, rules);
    return targets.empty() || std::ranges::any_of(targets, [&](const std::string& target) {
             return code_runs_on(target, with_default_xnack(gpu_target), rules);
           });
  };

  TensileGaps gaps;
  std::set<std::string> present;
  std::set<std::string> wanted;
  bool are_all_read = true;
  for (const std::string& glob : folder.always_opened) wanted.insert(replace_all(glob, "{gpu}", processor));
  for (const auto& [path, read] : folder.files) {
    if (!serves(path)) continue;
    const std::string stored = file_name_of(path);
    const std::string name =
        stored.ends_with(compressed_index_suffix) ? fs::path(stored).stem().string() : stored;
    present.insert(name);
    const auto begins_like = [&](const std::string& glob) {
      return matches_glob(glob.substr(0, glob.rfind('.')) + ".*", name);
    };
    const bool is_index = std::ranges::any_of(tensile.indexes, begins_like) &&
                          !matches_any_glob(rocm_layout().files.bundles, name);
    gaps.has_index |= is_index;
    gaps.has_known_names |= name.starts_with(tensile.stem);
    gaps.has_known_index |= matches_any_glob(tensile.indexes, name);
    if (is_index && !matches_any_glob(tensile.indexes, name)) gaps.unknown.push_back(stored);
    const bool is_lazy = matches_any_glob({tensile.lazy_index, tensile.operations_index}, name);
    if (!is_lazy && !matches_any_glob(tensile.indexes, name)) continue;
    const std::optional<TensileIndex> index = read_index(read(), stored, is_lazy, gaps);
    are_all_read &= index.has_value();
    if (!index) continue;
    for (const std::string& part : index->parts)
      if (serves(part))
        for (const std::string& file : files_of_part(part, processor)) wanted.insert(file);
    for (const std::string& code_object : index->code_objects)
      if (serves(code_object)) wanted.insert(file_name_of(code_object));
  }
  gaps.has_known_index &= are_all_read;
  for (const std::string& glob : wanted) {
    const std::string start = glob.substr(0, glob.find('*'));
    bool is_there = false;
    for (auto it = present.lower_bound(start); it != present.end() && it->starts_with(start); ++it)
      is_there |= matches_glob(glob, *it);
    if (!is_there) gaps.missing.push_back(glob);
  }
  return gaps;
}

}  // namespace rockpack
