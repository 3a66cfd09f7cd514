#include "core/plan/select_gpus.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/parallel.h"
#include "core/rocm/coverage.h"
#include "core/rocm/thinning.h"

namespace rockpack {
namespace {

using Kind = DeviceCode::Kind;

// The entries with device code, less those in a row that has a hole.
std::vector<size_t> entries_to_select_from(const Payload& payload, const std::vector<std::string>& targets,
                                           const Rules& rules, const std::vector<CoverageWaiver>& waivers) {
  std::vector<DeviceFile> files;
  std::vector<size_t> entries;
  for (size_t i = 0; i < payload.entries.size(); ++i) {
    const Entry& entry = payload.entries[i];
    if (!entry.device_code) continue;
    files.push_back({entry.path, entry.device_code.get()});
    entries.push_back(i);
  }

  const size_t left_alone = payload.entries.size();
  for (const CoverageRow& row : coverage_rows(files, rules)) {
    const auto is_hole = [&](const std::string& gpu) {
      return !covers(row, gpu, rules) && !is_excused(row, gpu, rules, waivers);
    };
    if (std::ranges::any_of(targets, is_hole))
      for (const size_t file : row.files) entries[file] = left_alone;
  }
  std::erase(entries, left_alone);
  return entries;
}

// A library or a program may be imported or linked against whatever its GPUs, so it stays. The exception is
// one that a ROCm library picks by the GPU's name.
bool can_be_dropped(const Entry& entry) {
  if (entry.device_code->kind != Kind::embedded_bundles) return true;
  const bool by_rule =
      entry.reason.kind == Reason::Kind::opened_by_name || entry.reason.kind == Reason::Kind::data;
  return by_rule && fs::path(entry.path).filename().string().find("gfx") != std::string::npos;
}

// Returns why the entry has to stay whole, or "".
std::string thin(Entry& entry, const std::vector<std::string>& targets, const Rules& rules) {
  const Kind kind = entry.device_code->kind;
  if (kind == Kind::kpack_archive) return "a kpack archive is kept or dropped as a whole";
  if (kind != Kind::embedded_bundles && kind != Kind::bundle_file) return "";

  Thinned thinned = kind == Kind::bundle_file
                        ? thin_bundle_file(entry.path, entry.content, targets, rules)
                        : thin_embedded_bundles(entry.path, entry.content, *entry.elf, targets, rules);
  if (!thinned.why_whole.empty()) return thinned.why_whole;
  if (kind == Kind::bundle_file) {
    entry.content = std::move(thinned.content);
  } else {
    entry.thinning = std::make_shared<const ElfEdits>(std::move(thinned.edits));
  }
  thinned.code.kpack_globs = entry.device_code->kpack_globs;
  entry.device_code = std::make_shared<const DeviceCode>(std::move(thinned.code));
  return "";
}

// Symlinks to a dropped file go with it, and nothing looks for it any more.
void drop_references(GpuSelection& selection) {
  const auto is_dropped = [&](const Provider& provider) {
    return provider.kind == Provider::Kind::payload && selection.dropped[provider.entry];
  };
  for (size_t i = 0; i < selection.payload.entries.size(); ++i) {
    Entry& entry = selection.payload.entries[i];
    if (entry.resolves_to && is_dropped(*entry.resolves_to)) selection.dropped[i] = true;
    std::erase_if(entry.links, [&](const Link& link) { return is_dropped(link.provider); });
  }
}

}  // namespace

GpuSelection select_gpus(const Payload& staged, const std::vector<GpuSpec>& gpus, const Rules& rules,
                         Diagnostics& diagnostics, const std::vector<CoverageWaiver>& waivers) {
  GpuSelection selection{staged, std::vector<bool>(staged.entries.size())};
  const std::vector<std::string> targets = amd_targets(gpus);
  if (targets.empty()) return selection;

  std::vector<Entry*> to_thin;
  for (const size_t index : entries_to_select_from(staged, targets, rules, waivers)) {
    Entry& entry = selection.payload.entries[index];
    const auto& code = entry.device_code->bytes_by_target;
    const size_t wanted =
        std::ranges::count_if(code, [&](const auto& item) { return is_wanted(item.first, targets, rules); });
    if (wanted == code.size()) continue;
    if (wanted == 0 && can_be_dropped(entry)) {
      selection.dropped[index] = true;
    } else {
      to_thin.push_back(&entry);
    }
  }
  drop_references(selection);

  std::vector<std::string> why_whole(to_thin.size());
  parallel_for(to_thin.size(), [&](size_t i) { why_whole[i] = thin(*to_thin[i], targets, rules); });
  for (size_t i = 0; i < to_thin.size(); ++i) {
    if (why_whole[i].empty()) continue;
    Diagnostic warning;
    warning.message = fmt::format("{} is kept whole, with its code for other GPUs", to_thin[i]->path);
    warning.notes = {why_whole[i]};
    warning.help = "to make it smaller, build it for these GPUs alone";
    diagnostics.warning(std::move(warning));
  }
  return selection;
}

}  // namespace rockpack
