#include "core/plan/select_gpus.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "core/rocm/coverage.h"
#include "core/rocm/gpus.h"
#include "core/rocm/thinning.h"

namespace rockpack {
namespace {

using Kind = DeviceCode::Kind;

// A package's files with device code. Those that lack a wanted GPU are left out of this list and so stay
// whole, which lets the coverage check say what they do have.
std::vector<FileId> files_to_filter(const PackageGraph& graph, PackageId package,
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
    const auto lacks = [&](const std::string& gpu) {
      return has_hole(row, gpu, config.rules, config.verify.waive_coverage);
    };
    if (std::ranges::any_of(targets, lacks))
      for (const size_t file : row.files) incomplete.insert(ids[file]);
  }
  std::erase_if(ids, [&](FileId id) { return incomplete.contains(id); });
  return ids;
}

// A library or a program may be imported or linked against whatever its GPUs, so it stays. The exception is
// one that a ROCm library picks by the GPU's name.
bool can_be_dropped(const StagedFile& file) {
  if (file.device_code->kind != Kind::embedded_bundles) return true;
  const bool by_rule =
      file.reason.kind == Reason::Kind::opened_by_name || file.reason.kind == Reason::Kind::data;
  return by_rule && file.name().find("gfx") != std::string::npos;
}

// None for a kind of file that holds one piece of code.
std::optional<Thinned> thin(const StagedFile& file, const std::vector<std::string>& targets,
                            const Rules& rules) {
  switch (file.device_code->kind) {
    case Kind::embedded_bundles:
      return thin_embedded_bundles(file.path, file.content, *file.elf, targets, rules);
    case Kind::bundle_file:
      return thin_bundle_file(file.path, file.content, targets, rules);
    case Kind::kpack_archive:
      return Thinned{.why_whole = "a kpack archive is kept or dropped as a whole"};
    default:
      return std::nullopt;
  }
}

ThinnedFile thinned_file(const StagedFile& file, Thinned thinned) {
  thinned.code.kpack_globs = file.device_code->kpack_globs;
  thinned.code.kpack_keys = file.device_code->kpack_keys;
  return {.content = file.elf ? file.content : thinned.content,
          .device_code = std::make_shared<const DeviceCode>(std::move(thinned.code)),
          .edits = std::move(thinned.edits)};
}

}  // namespace

GpuFilter select_gpus(const PackageGraph& graph, const std::vector<GpuSpec>& gpus, const Config& config,
                      Diagnostics& diagnostics, Reporter& reporter) {
  GpuFilter filter{.gpus = gpus, .each_gpu = config.each_gpu};
  const std::vector<std::string> targets = amd_targets(gpus);
  if (targets.empty()) return filter;
  const auto report = [&](FileId id, const char* decision) {
    reporter.detail(fmt::format("{}: {} {} {}", graph[graph[id].package].config.name, graph[id].path,
                                decision, join(targets, ", ")));
  };

  std::vector<FileId> to_thin;
  for (const PackageId package : graph.packages()) {
    for (const DevicePackage& each : graph[package].device_packages) {
      const auto serves = [&](const std::string& target) { return is_wanted(target, targets, config.rules); };
      if (std::ranges::any_of(each.targets, serves))
        filter.device_packages[package].push_back(each.dependency);
    }
    for (const FileId id : files_to_filter(graph, package, targets, config)) {
      const auto& code = graph[id].device_code->bytes_by_target;
      const size_t wanted = std::ranges::count_if(
          code, [&](const auto& item) { return is_wanted(item.first, targets, config.rules); });
      if (wanted == code.size()) continue;
      if (wanted == 0 && can_be_dropped(graph[id])) {
        filter.dropped.insert(id);
        report(id, "is dropped: it has nothing for");
      } else {
        to_thin.push_back(id);
      }
    }
  }

  std::vector<std::optional<Thinned>> results(to_thin.size());
  parallel_for(to_thin.size(),
               [&](size_t i) { results[i] = thin(graph[to_thin[i]], targets, config.rules); });
  for (size_t i = 0; i < to_thin.size(); ++i) {
    const StagedFile& file = graph[to_thin[i]];
    if (!results[i]) continue;
    if (results[i]->why_whole.empty()) {
      filter.thinned[to_thin[i]] = thinned_file(file, std::move(*results[i]));
      report(to_thin[i], "is thinned: it has code for other GPUs than");
    } else {
      diagnostics.warning(
          {.message = fmt::format("{} is kept whole, with its code for other GPUs", file.path),
           .notes = {results[i]->why_whole},
           .help = "to make it smaller, build it for these GPUs alone"});
    }
  }
  return filter;
}

}  // namespace rockpack
