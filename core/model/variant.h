// A view of the package graph for some GPUs: files that only other GPUs need are dropped, and the rest are
// thinned. The graph is not copied, so its ids stay valid in every variant.
#pragma once

#include <map>
#include <set>

#include "core/model/graph.h"
#include "rpath/edit.h"

namespace rockpack {

// A file with the code for other GPUs taken out.
struct ThinnedFile {
  Content content;
  std::shared_ptr<const DeviceCode> device_code;
  // For a library or a program, these edits do the thinning. Its `content` stays whole until the plan
  // relocates it.
  ElfEdits edits;
  std::vector<DebugFile> debug_files;  // The debug files of the bundles that are left.
};

struct GpuFilter {
  // Set for one of the builds of --each-gpu. Otherwise each package has its own GPUs.
  std::optional<GpuSpec> gpu;
  std::set<FileId> dropped;  // Symlinks to these files are dropped too.
  std::map<FileId, ThinnedFile> thinned;
  // Staging reads only the tables of compressed bundles. These descriptions were made from the whole bundles,
  // and take the place of staging's.
  std::map<FileId, std::shared_ptr<const DeviceCode>> checked;
  // Each package's extra dependencies: the distributions that hold its dependencies' kernels for these GPUs.
  std::map<PackageId, std::vector<Dependency>> device_packages;

  std::vector<GpuSpec> gpus_of(const Payload& payload) const {
    return gpu ? std::vector{*gpu} : payload.gpus;
  }
};

class Variant {
 public:
  // The graph must outlive it.
  explicit Variant(const PackageGraph& graph, GpuFilter filter = {});

  const PackageGraph& graph() const { return graph_; }
  std::vector<GpuSpec> gpus(PackageId package) const { return filter_.gpus_of(graph_[package]); }
  std::vector<std::string> gpu_names(PackageId package) const;
  // Its folder in a dist and in a channel; empty without --each-gpu.
  std::string gpu_folder() const;

  const std::vector<FileId>& files(PackageId package) const { return files_[package]; }
  // The package's dependencies, including the filter's `device_packages`.
  const std::vector<Dependency>& dependencies(PackageId package) const { return dependencies_[package]; }
  // The file's index in files(), by which plugins refer to it. None if the file is dropped.
  std::optional<uint32_t> position(FileId file) const { return positions_[file]; }
  // Null if the file is whole.
  const ThinnedFile* thinned(FileId file) const;
  const Content& content(FileId file) const;
  const std::shared_ptr<const DeviceCode>& device_code(FileId file) const;
  std::vector<const DebugFile*> debug_files(FileId file) const;
  // The libraries that the file uses, except those that are dropped.
  std::vector<LibraryUse> uses(FileId file) const;

 private:
  const PackageGraph& graph_;
  GpuFilter filter_;
  IdTable<PackageId, std::vector<FileId>> files_;
  IdTable<PackageId, std::vector<Dependency>> dependencies_;
  IdTable<FileId, std::optional<uint32_t>> positions_;
};

// Where the builds of --each-gpu for a spec lie, in a dist and in a channel.
std::string gpu_folder_for(const std::string& spec);

}  // namespace rockpack
