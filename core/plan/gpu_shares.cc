#include "core/plan/gpu_shares.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>

#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/environment/machine.h"
#include "core/plan/select_gpus.h"
#include "core/rocm/gpus.h"
#include "core/rocm/splitting.h"
#include "core/rocm/target_files.h"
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

// Returns the label of the device package that a file goes into: the GPU or group that its path names, or
// "shared" if the path names none or the file has other GPUs' code too. The label must never depend on the
// build's GPUs. If a file moved to another package between two releases, pip would delete it during the
// upgrade. And pip never removes a package that is no longer needed.
std::string label_of(const StagedFile& file, const Rules& rules) {
  std::vector<std::string> named = targets_in_path(file.path, rules);
  if (named.empty()) named = targets_in_path(replace_all(file.path, "/", "_"), rules);
  if (named.empty()) return "shared";
  const std::string label = processor_of(named.front());
  const auto is_for_it = [&](const auto& code) {
    return processor_of(code.first) == label || is_wanted(label, {code.first}, rules);
  };
  return std::ranges::all_of(file.device_code->bytes_by_target, is_for_it) ? label : "shared";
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
  struct Destination {
    std::string label;
    Processors processors;  // Empty for a file that is dropped.
  };

  // Returns those GPUs of the file's package that can use code for `code_target`.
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

  Share& share_for(PackageId host, const Destination& destination) {
    Share& share = shares_[host].by_label[destination.label];
    share.processors.insert(destination.processors.begin(), destination.processors.end());
    return share;
  }

  void sort_files(PackageId host) {
    Shares& shares = shares_[host];
    const std::vector<std::string> targets = amd_targets(graph_[host].gpus);
    for (const std::string& target : targets) shares.processors.insert(processor_of(target));
    for (const std::string& processor : shares.processors) share_for(host, {processor, {processor}});
    // A file that should have code for these GPUs, and has a hole for every one of them, stays in the host
    // package for the coverage check to report.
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
        destinations_[id] = {label_of(file, config_.rules), served};
        share_for(host, destinations_[id]).files.push_back(id);
      }
    }
  }

  // A symlink goes wherever the file that it leads to goes.
  void follow_symlinks(PackageId host) {
    for (const FileId id : graph_[host].files) {
      const auto found =
          graph_[id].resolves_to ? destinations_.find(*graph_[id].resolves_to) : destinations_.end();
      if (found == destinations_.end()) continue;
      // The file may belong to a sibling that is built for other GPUs.
      Destination destination = found->second;
      std::erase_if(destination.processors,
                    [&](const auto& each) { return !shares_[host].processors.contains(each); });
      if (destination.processors.empty()) {
        shares_[host].dropped.insert(id);
      } else {
        share_for(host, destination).files.push_back(id);
      }
    }
  }

  // Returns the names of the bundles that some file imports from another. With -fgpu-rdc, one file's wrapper
  // may point at another's bundle, and that file then has to keep it.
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

  // Returns the reason why a library has to keep its code, or "" if it can be split.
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
    // Bundles are numbered in this order. ROCm's libraries come first, so that their bundles keep their
    // numbers when the package's own code changes.
    std::ranges::stable_partition(libraries_, [&](FileId id) { return graph_[id].is_rocm; });
  }

  // Returns the labels of the packages that get some of the library's code, each with the GPUs that need it.
  // Code goes to the package that is named after its target, so generic code has a package of its own.
  std::map<std::string, Processors> shares_of(const StagedFile& library) const {
    std::map<std::string, Processors> shares;
    for (const auto& [target, bytes] : library.device_code->bytes_by_target)
      if (Processors served = served_by(target, library); !served.empty())
        shares[processor_of(target)].merge(served);
    return shares;
  }

  void split_libraries(const WriteSettings& settings) {
    std::vector<BundledFile> files;
    for (const FileId id : libraries_) {
      const StagedFile& file = graph_[id];
      files.push_back({file.path, file.content, file.elf.get(), file.device_code.get(), {}, true});
      for (const auto& share : shares_of(file)) {
        files.back().forms.emplace_back([this, &file, label = share.first](const auto& target) {
          return processor_of(target) == label && !served_by(target, file).empty();
        });
      }
    }
    // Trying the edits has left unused gaps in the heap. Give them back, or they would add to the peak memory
    // of the decompressors' windows.
    malloc_trim(0);
    const std::vector<CheckedFile> checked = check_and_thin(files, settings, config_.rules);
    for (size_t i = 0; i < checked.size(); ++i) {
      const StagedFile& file = graph_[libraries_[i]];
      Shares& shares = shares_[file.package];
      const uint64_t first = shares.bundle_count;
      shares.libraries.push_back({libraries_[i], first, file.device_code->bundle_count});
      shares.bundle_count += file.device_code->bundle_count;
      for (auto form = checked[i].thinned.begin(); const auto& [label, processors] : shares_of(file)) {
        Share& share = share_for(file.package, {label, processors});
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
  std::map<FileId, Destination> destinations_;
};

}  // namespace

std::map<PackageId, Shares> share_out(const PackageGraph& graph, const std::vector<PackageId>& hosts,
                                      const Config& config, const WriteSettings& settings,
                                      Reporter& reporter) {
  return Sharer(graph, config, reporter).run(hosts, settings);
}

}  // namespace rockpack
