#include "core/plan/select_gpus.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/rocm/coverage.h"
#include "core/rocm/gpus.h"
#include "core/rocm/thinning.h"

namespace rockpack {
namespace {

using Kind = DeviceCode::Kind;

bool holds_bundles(const StagedFile& file) {
  return file.device_code->kind == Kind::embedded_bundles || file.device_code->kind == Kind::bundle_file;
}

// Whether the file has compressed bundles that nothing has decompressed and checked yet. Splitting has
// already checked those that it put into a code file.
bool has_unread_streams(const PackageGraph& graph, FileId id) {
  const Payload& payload = graph[graph[id].package];
  return graph[id].device_code && graph[id].device_code->compressed &&
         !(has_host(payload.split_role) && payload.as_device.code_file == id);
}

// Collects what every set of GPUs wants from each file first, so that `finish` decompresses each file only
// once for all of them.
class GpuSelection {
 public:
  GpuSelection(const PackageGraph& graph, const Config& config, const WriteSettings& settings,
               Diagnostics& diagnostics, Reporter& reporter)
      : graph_(graph), config_(config), settings_(settings), diagnostics_(diagnostics), reporter_(reporter) {}

  void add_set(const std::optional<GpuSpec>& gpu) {
    GpuFilter& filter = filters_.emplace_back(GpuFilter{gpu});
    for (const PackageId package : graph_.packages()) {
      const std::vector<std::string> targets = targets_of(package, filter);
      if (!targets.empty()) filter_package(package, targets, filter);
      for (const FileId id : graph_[package].files) {
        if (filter.dropped.contains(id)) continue;
        if (has_unread_streams(graph_, id)) sets_by_file_[id];
        if (needs_rewriting(graph_[id]) && std::ranges::count(sets_by_file_[id], filters_.size() - 1) == 0) {
          sets_by_file_[id].push_back(filters_.size() - 1);
          keeping_all_.emplace(id, filters_.size() - 1);
        }
      }
    }
  }

  std::vector<GpuFilter> finish() {
    std::vector<BundledFile> files;
    for (const auto& [id, sets] : sets_by_file_) {
      const StagedFile& file = graph_[id];
      files.push_back({file.path, file.content, file.elf.get(), file.device_code.get()});
      for (const size_t set : sets) {
        files.back().forms.push_back(keeping_all_.contains({id, set})
                                         ? [](const std::string&) { return true; }
                                         : wanted_by(targets_of(file.package, filters_[set]), config_.rules));
      }
    }
    std::vector<CheckedFile> checked = check_and_thin(files, settings_, config_.rules);
    for (auto result = checked.begin(); const auto& [id, sets] : sets_by_file_) {
      const auto whole = std::make_shared<const DeviceCode>(std::move(result->whole));
      for (GpuFilter& filter : filters_) filter.checked[id] = whole;
      for (size_t i = 0; i < sets.size(); ++i) take(id, std::move(result->thinned[i]), sets[i]);
      ++result;
    }
    return std::move(filters_);
  }

 private:
  // Whether the file's bundles have to be rewritten even if it loses no GPU's code, in order to strip them or
  // to compress them better.
  bool needs_rewriting(const StagedFile& file) const {
    if (!file.device_code || !holds_bundles(file) || !file.device_code->split_build.empty()) return false;
    return settings_.stripping.takes_debug_out() ||
           (settings_.compression == Compression::best && file.device_code->compressed);
  }

  std::vector<std::string> targets_of(PackageId package, const GpuFilter& filter) const {
    return amd_targets(filter.gpus_of(graph_[package]));
  }

  void filter_package(PackageId package, const std::vector<std::string>& targets, GpuFilter& filter) {
    const auto serves = [&](const std::string& target) { return is_wanted(target, targets, config_.rules); };
    for (const DevicePackage& each : graph_[package].device_packages)
      if (std::ranges::any_of(each.targets, serves))
        filter.device_packages[package].push_back(each.dependency);
    for (const FileId id : files_without_holes(graph_, package, targets, config_)) {
      const StagedFile& file = graph_[id];
      const auto& code = file.device_code->bytes_by_target;
      const size_t wanted = std::ranges::count_if(code, [&](const auto& item) { return serves(item.first); });
      if (wanted == code.size()) continue;
      if (wanted == 0 && can_be_dropped(file)) {
        filter.dropped.insert(id);
        report(id, "is dropped: it has nothing for", filter);
      } else if (holds_bundles(file)) {
        sets_by_file_[id].push_back(filters_.size() - 1);
      } else if (file.device_code->kind == Kind::kpack_archive) {
        warn_of_whole(id, "a kpack archive is kept or dropped as a whole");
      }
    }
  }

  void take(FileId id, Thinned thinned, size_t set) {
    GpuFilter& filter = filters_[set];
    const bool keeps_all = keeping_all_.contains({id, set});
    if (thinned.is_unchanged) return;
    if (!thinned.why_whole.empty()) {
      if (!keeps_all) return warn_of_whole(id, thinned.why_whole);
      if (settings_.stripping.takes_debug_out() && filter.checked.at(id)->debug_size > 0)
        diagnostics_.warning(
            {.message = "the device code of " + graph_[id].path + " keeps its debug information",
             .notes = {thinned.why_whole}});
      return;
    }
    filter.thinned[id] = {.content = graph_[id].elf ? graph_[id].content : thinned.content,
                          .device_code = std::make_shared<const DeviceCode>(std::move(thinned.code)),
                          .edits = std::move(thinned.edits),
                          .debug_files = std::move(thinned.debug_files)};
    if (!keeps_all) report(id, "is thinned: it has code for other GPUs than", filter);
  }

  void warn_of_whole(FileId id, const std::string& why) {
    diagnostics_.warning(
        {.message = fmt::format("{} is kept whole, with its code for other GPUs", graph_[id].path),
         .notes = {why},
         .help = "to make it smaller, build it for these GPUs alone"});
  }

  void report(FileId id, const char* decision, const GpuFilter& filter) {
    reporter_.detail(fmt::format("{}: {} {} {}", graph_[graph_[id].package].config.name, graph_[id].path,
                                 decision, join(targets_of(graph_[id].package, filter), ", ")));
  }

  const PackageGraph& graph_;
  const Config& config_;
  const WriteSettings& settings_;
  Diagnostics& diagnostics_;
  Reporter& reporter_;
  std::vector<GpuFilter> filters_;
  // The files whose bundles have to be read, each with the sets that it is thinned for.
  std::map<FileId, std::vector<size_t>> sets_by_file_;
  // The files and sets among those that are rewritten but lose no GPU's code.
  std::set<std::pair<FileId, size_t>> keeping_all_;
};

}  // namespace

std::vector<FileId> files_without_holes(const PackageGraph& graph, PackageId package,
                                        const std::vector<std::string>& targets, const Config& config) {
  std::vector<DeviceFile> files;
  std::vector<FileId> ids;
  for (const FileId id : graph[package].files) {
    if (!graph[id].device_code) continue;
    files.push_back({graph[id].path, graph[id].device_code.get()});
    ids.push_back(id);
  }
  std::set<FileId> incomplete;
  for (const CoverageRow& row : coverage_rows(files, config.rules)) {
    const auto lacks = [&](const std::string& gpu) { return has_hole(row, gpu, config); };
    if (std::ranges::any_of(targets, lacks))
      for (const size_t file : row.files) incomplete.insert(ids[file]);
  }
  std::erase_if(ids, [&](FileId id) { return incomplete.contains(id); });
  return ids;
}

bool can_be_dropped(const StagedFile& file) {
  if (file.device_code->kind != Kind::embedded_bundles) return true;
  const bool by_rule =
      file.reason.kind == Reason::Kind::opened_by_name || file.reason.kind == Reason::Kind::data;
  return by_rule && file.name().find("gfx") != std::string::npos;
}

std::vector<GpuFilter> select_gpus(const PackageGraph& graph, const std::vector<std::optional<GpuSpec>>& sets,
                                   const Config& config, const WriteSettings& settings,
                                   Diagnostics& diagnostics, Reporter& reporter) {
  GpuSelection selection(graph, config, settings, diagnostics, reporter);
  for (const std::optional<GpuSpec>& gpu : sets) selection.add_set(gpu);
  return selection.finish();
}

}  // namespace rockpack
