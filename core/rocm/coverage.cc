#include "core/rocm/coverage.h"

#include <algorithm>
#include <set>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/rocm/libraries.h"
#include "core/rocm/target_files.h"
#include "formats/kpack.h"

namespace rockpack {
namespace {

using Kind = DeviceCode::Kind;

// Some libraries come in one copy for each target, and are judged together. For such a copy this returns a
// shared name, such as lib/libconv_<gpu>.so or lib/<gpu>/libconv.so. For any other library it returns the
// path.
std::string row_of_library(const DeviceFile& file, const Rules& rules) {
  const std::vector<std::string> named = targets_in_path(file.path, rules);
  if (named.size() != 1) return file.path;
  const std::string processor = processor_of(named.front());
  for (const auto& [target, bytes] : file.code->bytes_by_target)
    if (processor_of(target) != processor) return file.path;
  return replace_all(replace_all(file.path, replace_all(named.front(), ":", "-"), "<gpu>"), processor,
                     "<gpu>");
}

std::string row_of(const DeviceFile& file, const Rules& rules) {
  switch (file.code->kind) {
    case Kind::embedded_bundles:
      return row_of_library(file, rules);
    case Kind::kpack_reference:
    case Kind::code_file:
      return file.path;
    case Kind::bundle_file: {
      std::set<std::string> processors;
      for (const auto& [target, bytes] : file.code->bytes_by_target) processors.insert(processor_of(target));
      return processors.size() == 1 ? folder_of_all_targets(file.path, rules) : file.path;
    }
    default:
      return folder_of_all_targets(file.path, rules);
  }
}

void add_file(CoverageRow& row, const std::vector<DeviceFile>& files, size_t index) {
  const DeviceCode& code = *files[index].code;
  row.tuning = code.tuning && (row.tuning || row.files.empty());
  row.files.push_back(index);
  for (const auto& [target, bytes] : code.bytes_by_target) row.bytes_by_target[target] += bytes;
}

// Adds a library's kpack archives to its row. An archive serves many libraries, so only what it holds under
// this library's keys counts. Each key counts as one bundle.
void add_archives(CoverageRow& row, const DeviceFile& library, const std::vector<DeviceFile>& files,
                  std::set<size_t>& referenced) {
  const std::vector<std::string> globs = kpack_globs_of(library);
  std::map<std::string, std::vector<std::string>> targets_by_key;
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i].code->kind != Kind::kpack_archive || !matches_any_glob(globs, files[i].path)) continue;
    row.files.push_back(i);
    referenced.insert(i);
    for (const auto& [target, bytes] : files[i].code->bytes_by_target) row.lacking_by_archive[target];
    const auto& held = files[i].code->bytes_by_key;
    for (const std::string& key : library.code->kpack_keys) {
      const auto found = held.find(held.contains(key) ? key : kernel_name_of(key));
      if (found == held.end()) continue;
      for (const auto& [target, bytes] : found->second) {
        row.bytes_by_target[target] += bytes;
        targets_by_key[key].push_back(target);
      }
    }
  }
  for (const std::string& key : library.code->kpack_keys) {
    const std::vector<std::string>& targets = targets_by_key[key];
    ++row.bundles_by_targets[targets];
    for (auto& [target, lacking] : row.lacking_by_archive)
      lacking += std::ranges::count(targets, target) == 0;
  }
}

bool is_about(const LibraryRule& rule, const CoverageRow& row) {
  return is_data_of(rule, row.name) || matches_glob(rule.match, unhashed_name(file_name_of(row.name)));
}

bool lacks_on_purpose(const LibraryRule& rule, const std::string& gpu_target, const Rules& rules) {
  const auto names_it = [&](const std::string& pattern) { return names_gpu(pattern, gpu_target, rules); };
  return std::ranges::any_of(rule.lacks_gpus, names_it) ||
         (!rule.only_gpus.empty() && std::ranges::none_of(rule.only_gpus, names_it));
}

// A waiver that names a library also applies to that library's data folder.
bool is_about(const Waiver& waiver, const CoverageRow& row, const Rules& rules) {
  return names_file(waiver.subject, row.name) ||
         std::ranges::any_of(rules.libraries, [&](const LibraryRule& rule) {
           return is_data_of(rule, row.name) &&
                  (matches_glob(rule.match, waiver.subject) || matches_glob(waiver.subject, rule.match));
         });
}

std::vector<CoverageRow> rows_of(const Package& package,
                                 std::shared_ptr<const DeviceCode> PackageFile::* code, const Rules& rules) {
  std::vector<DeviceFile> files;
  std::vector<size_t> places;
  for (size_t i = 0; i < package.files.size(); ++i) {
    const PackageFile& file = package.files[i];
    if (!(file.*code)) continue;
    files.push_back({file.archive_path, (file.*code).get()});
    places.push_back(i);
  }
  std::vector<CoverageRow> rows = coverage_rows(files, rules);
  for (CoverageRow& row : rows)
    for (size_t& file : row.files) file = places[file];
  return rows;
}

}  // namespace

CoverageRow row_for_data(const std::string& glob) { return {.name = replace_all(glob, "*", "") + "/"}; }

std::vector<std::string> kpack_globs_of(const DeviceFile& library) {
  std::vector<std::string> globs;
  for (const std::string& glob : library.code->kpack_globs)
    globs.push_back((fs::path(library.path).parent_path() / glob).lexically_normal());
  return globs;
}

std::vector<CoverageRow> coverage_rows(const std::vector<DeviceFile>& files, const Rules& rules) {
  std::map<std::string, CoverageRow> by_name;
  std::set<size_t> referenced;
  // kpack archives come last, since only those that no library refers to get a row of their own.
  for (const bool archives_turn : {false, true}) {
    for (size_t i = 0; i < files.size(); ++i) {
      if ((files[i].code->kind == Kind::kpack_archive) != archives_turn || referenced.contains(i)) continue;
      CoverageRow& row = by_name[row_of(files[i], rules)];
      add_file(row, files, i);
      if (!files[i].code->kpack_globs.empty()) add_archives(row, files[i], files, referenced);
    }
  }

  std::vector<CoverageRow> rows;
  for (auto& [name, row] : by_name) {
    row.name = name;
    const DeviceFile& first = files[row.files.front()];
    if (name == first.path) {
      for (const auto& [targets, count] : first.code->bundles_by_targets)
        row.bundles_by_targets[targets] += count;
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<CoverageRow> byte_array_rows(const Package& package, const Rules& rules) {
  std::vector<CoverageRow> rows = rows_of(package, &PackageFile::embedded_code, rules);
  for (CoverageRow& row : rows) {
    row.is_byte_arrays = true;
    row.is_beside_bundles = package.files[row.files.front()].device_code != nullptr;
  }
  return rows;
}

std::vector<CoverageRow> coverage_rows(const Package& package, const Rules& rules) {
  std::vector<CoverageRow> rows = rows_of(package, &PackageFile::device_code, rules);
  append(rows, byte_array_rows(package, rules));
  return rows;
}

size_t bundles_without(const CoverageRow& row, const std::string& gpu_target, const Rules& rules) {
  const std::string gpu = with_default_xnack(gpu_target);
  size_t count = 0;
  for (const auto& [targets, bundles] : row.bundles_by_targets)
    if (std::ranges::none_of(targets, [&](const auto& target) { return code_runs_on(target, gpu, rules); }))
      count += bundles;
  return count;
}

std::string incomplete_archive(const CoverageRow& row, const std::string& gpu_target, const Rules& rules) {
  const std::string gpu = with_default_xnack(gpu_target);
  // Ranks the archives as HIP does: a GPU's own code before generic code, and more features before fewer. If
  // the target's features leave two archives tied, the one that lacks more counts.
  const auto rank = [&](const auto& archive) {
    const auto& [target, lacking] = archive;
    return std::tuple(code_runs_on(target, gpu, rules), processor_of(target) == processor_of(gpu),
                      std::ranges::count(target, ':'), lacking);
  };
  const auto chosen = std::ranges::max_element(row.lacking_by_archive, {}, rank);
  const bool is_incomplete =
      chosen != row.lacking_by_archive.end() && chosen->second > 0 && code_runs_on(chosen->first, gpu, rules);
  return is_incomplete ? chosen->first : "";
}

bool has_code_for(const CoverageRow& row, const std::string& gpu_target, const Rules& rules) {
  const std::string gpu = with_default_xnack(gpu_target);
  return std::ranges::any_of(row.bytes_by_target,
                             [&](const auto& item) { return code_runs_on(item.first, gpu, rules); });
}

bool covers(const CoverageRow& row, const std::string& gpu_target, const Rules& rules) {
  return has_code_for(row, gpu_target, rules) && bundles_without(row, gpu_target, rules) == 0;
}

bool is_partial_hole(const CoverageRow& row, const std::string& gpu_target, const Rules& rules) {
  return row.is_beside_bundles || has_code_for(row, gpu_target, rules);
}

const Waiver* waiver_for_hole(const CoverageRow& row, const std::string& gpu_target, const Terms& terms) {
  return terms.find_waiver(Waiver::Kind::coverage, [&](const Waiver& waiver) {
    return is_about(waiver, row, terms.rules) &&
           (waiver.gpu.empty() || names_gpu(waiver.gpu, gpu_target, terms.rules)) &&
           (!waiver.partial || is_partial_hole(row, gpu_target, terms.rules));
  });
}

bool is_left_out_on_purpose(const CoverageRow& row, const std::string& gpu_target, const Rules& rules) {
  return row.tuning || std::ranges::any_of(rules.libraries, [&](const LibraryRule& rule) {
           return is_about(rule, row) && (lacks_on_purpose(rule, gpu_target, rules) ||
                                          (rule.partial && is_partial_hole(row, gpu_target, rules)));
         });
}

bool is_excused(const CoverageRow& row, const std::string& gpu_target, const Terms& terms) {
  return is_left_out_on_purpose(row, gpu_target, terms.rules) || waiver_for_hole(row, gpu_target, terms);
}

bool has_hole(const CoverageRow& row, const std::string& gpu_target, const Terms& terms) {
  return !covers(row, gpu_target, terms.rules) && !is_excused(row, gpu_target, terms);
}

std::vector<std::string> covered_targets(const Package& package, const Terms& terms) {
  return covered_targets(coverage_rows(package, terms.rules), terms);
}

std::vector<std::string> covered_targets(std::vector<CoverageRow> rows, const Terms& terms) {
  const Rules& rules = terms.rules;
  std::erase_if(rows, [](const CoverageRow& row) { return row.tuning; });
  const auto all_cover = [&](const std::string& gpu) {
    const auto covers_it = [&](const CoverageRow& row) { return covers(row, gpu, rules); };
    const auto lacks_it = [&](const CoverageRow& row) { return has_hole(row, gpu, terms); };
    return std::ranges::any_of(rows, covers_it) && std::ranges::none_of(rows, lacks_it);
  };

  std::vector<std::string> targets;
  std::set<std::string> seen;
  for (const GpuRule& gpu : rules.gpus) {
    if (!seen.insert(gpu.name).second || !gpu.covers.empty()) continue;
    if (all_cover(gpu.name)) {
      targets.push_back(gpu.name);
    } else if (all_cover(gpu.name + ":xnack+")) {
      targets.push_back(gpu.name + ":xnack+");
    }
  }
  return targets;
}

}  // namespace rockpack
