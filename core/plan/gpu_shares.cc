#include "core/plan/gpu_shares.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>

#include "base/lists.h"
#include "base/parallel.h"
#include "core/environment/machine.h"
#include "core/plan/select_gpus.h"
#include "core/rocm/gpus.h"
#include "core/rocm/splitting.h"
#include "core/rocm/thinning.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

bool is_library(const StagedFile& file) {
  return file.device_code->kind == DeviceCode::Kind::embedded_bundles ||
         file.device_code->kind == DeviceCode::Kind::kpack_reference;
}

bool has_device_code(const Bundle& bundle) {
  return std::ranges::any_of(bundle.entries, [](const BundleEntry& entry) {
    return !entry.target.empty() && entry.payload.size() > 0;
  });
}

class Sharer {
 public:
  Sharer(const PackageGraph& graph, const Config& config, Reporter& reporter)
      : graph_(graph), config_(config), reporter_(reporter) {}

  std::map<PackageId, Shares> run(const std::vector<PackageId>& hosts, const WriteSettings& settings) {
    for (const PackageId host : hosts) sort_files(host);
    for (const PackageId host : hosts) follow_symlinks(host);
    keep_splittable();
    split_libraries(settings);
    return std::move(shares_);
  }

 private:
  // Among the GPUs of the file's package.
  Processors served_by(const std::string& code_target, const StagedFile& file) const {
    Processors served;
    for (const std::string& target : amd_targets(graph_[file.package].gpus))
      if (is_wanted(code_target, {target}, config_.rules)) served.insert(processor_of(target));
    return served;
  }

  Processors served_by(const StagedFile& file) const {
    Processors served;
    for (const auto& [target, bytes] : file.device_code->bytes_by_target)
      served.merge(served_by(target, file));
    return served;
  }

  Share& share_for(const Processors& processors, const StagedFile& file) {
    Share& share = shares_[file.package].by_processors[processors];
    for (const auto& [target, bytes] : file.device_code->bytes_by_target)
      if (share.label.empty() && served_by(target, file) == processors) share.label = processor_of(target);
    return share;
  }

  void sort_files(PackageId host) {
    Shares& shares = shares_[host];
    const std::vector<std::string> targets = amd_targets(graph_[host].gpus);
    for (const std::string& target : targets) shares.by_processors[{processor_of(target)}];
    // What has nothing for any of the GPUs, and should have, stays for the coverage check to report.
    std::set<FileId> serving;
    for (const std::string& target : targets)
      for (const FileId id : files_without_holes(graph_, host, {target}, config_)) serving.insert(id);
    for (const FileId id : serving) {
      const StagedFile& file = graph_[id];
      if (!file.device_code->split_build.empty()) continue;
      const Processors served = served_by(file);
      if (served.empty() && !file.device_code->bytes_by_target.empty() && can_be_dropped(file)) {
        shares.dropped.insert(id);
        destinations_[id] = {};
      } else if (is_library(file)) {
        libraries_.push_back(id);
      } else if (!served.empty()) {
        share_for(served, file).files.push_back(id);
        destinations_[id] = served;
      }
    }
  }

  void follow_symlinks(PackageId host) {
    for (const FileId id : graph_[host].files) {
      const auto found =
          graph_[id].resolves_to ? destinations_.find(*graph_[id].resolves_to) : destinations_.end();
      if (found == destinations_.end()) continue;
      // The file may be a sibling's, which has other GPUs.
      Processors processors = found->second;
      std::erase_if(processors,
                    [&](const auto& each) { return !shares_[host].by_processors.contains({each}); });
      if (processors.empty()) {
        shares_[host].dropped.insert(id);
      } else {
        shares_[host].by_processors[processors].files.push_back(id);
      }
    }
  }

  // With -fgpu-rdc, one file's wrapper may lead to another's bundle.
  std::set<std::string> borrowed_bundles() const {
    std::set<std::string> names;
    for (const PackageId package : graph_.packages()) {
      for (const FileId id : graph_[package].files) {
        const StagedFile& file = graph_[id];
        if (!file.elf || !file.elf->is_dynamic()) continue;
        for (const DynamicSymbol& symbol : read_imports(file.content, file.path))
          if (symbol.name.starts_with("__hip_fatbin")) names.insert(symbol.name);
      }
    }
    return names;
  }

  static std::string why_it_stays(const StagedFile& file, const std::set<std::string>& borrowed) {
    if (!same_architecture(*file.elf, *own_elf()))
      return "this rockpack has a loader only for " + architecture_name(*own_elf());
    if (!borrowed.empty()) {
      for (const DynamicSymbol& symbol : read_symbols(file.content, file.path).exports)
        if (borrowed.contains(symbol.name)) return "another file takes its code from it, as " + symbol.name;
    }
    return why_cannot_split(file.path, file.content, *file.elf);
  }

  void keep_splittable() {
    const std::set<std::string> borrowed = borrowed_bundles();
    std::vector<std::string> reasons(libraries_.size());
    parallel_for(reasons.size(),
                 [&](size_t i) { reasons[i] = why_it_stays(graph_[libraries_[i]], borrowed); });
    std::vector<FileId> splittable;
    for (size_t i = 0; i < reasons.size(); ++i) {
      const StagedFile& file = graph_[libraries_[i]];
      if (reasons[i].empty()) {
        splittable.push_back(libraries_[i]);
      } else if (file.device_code->bundle_count > 0) {
        reporter_.warning({.message = fmt::format("{}: the device code of {} stays in the host package",
                                                  graph_[file.package].config.name, file.path),
                           .notes = {reasons[i]},
                           .help = "the package works, but every user gets that code for all of its GPUs"});
      }
    }
    libraries_ = std::move(splittable);
  }

  std::set<Processors> shares_of(const StagedFile& library) const {
    std::set<Processors> shares;
    for (const auto& [target, bytes] : library.device_code->bytes_by_target)
      shares.insert(served_by(target, library));
    shares.erase(Processors());
    return shares;
  }

  void split_libraries(const WriteSettings& settings) {
    std::vector<BundledFile> files;
    for (const FileId id : libraries_) {
      const StagedFile& file = graph_[id];
      files.push_back({file.path, file.content, file.elf.get(), file.device_code.get(), {}, true});
      for (const Processors& processors : shares_of(file))
        files.back().forms.emplace_back(
            [this, &file, processors](const auto& target) { return served_by(target, file) == processors; });
    }
    // Trying the edits has left holes in the heap, which would add to the decompressors' windows.
    malloc_trim(0);
    const std::vector<CheckedFile> checked = check_and_thin(files, settings, config_.rules);
    for (size_t i = 0; i < checked.size(); ++i) {
      const StagedFile& file = graph_[libraries_[i]];
      Shares& shares = shares_[file.package];
      const uint64_t first = shares.bundle_count;
      shares.libraries.push_back({libraries_[i], first, file.device_code->bundle_count});
      shares.bundle_count += file.device_code->bundle_count;
      for (auto form = checked[i].thinned.begin(); const Processors& processors : shares_of(file)) {
        Share& share = share_for(processors, file);
        if (file.origin) add_once(share.origins, file.origin);
        for (size_t index = 0; index < form->bundles.size(); ++index)
          if (has_device_code(form->bundles[index])) share.bundles[first + index] = form->bundles[index];
        ++form;
      }
    }
  }

  const PackageGraph& graph_;
  const Config& config_;
  Reporter& reporter_;
  std::map<PackageId, Shares> shares_;
  std::vector<FileId> libraries_;
  std::map<FileId, Processors> destinations_;  // Empty for a file that is dropped.
};

}  // namespace

std::map<PackageId, Shares> share_out(const PackageGraph& graph, const std::vector<PackageId>& hosts,
                                      const Config& config, const WriteSettings& settings,
                                      Reporter& reporter) {
  return Sharer(graph, config, reporter).run(hosts, settings);
}

}  // namespace rockpack
