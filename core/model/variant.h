// The graph as a build for some GPUs sees it. It copies no file, and ids keep their meaning.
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
  ElfEdits edits;  // For a library or a program, whose content stays whole until it is relocated.
  std::vector<DebugFile> debug_files;  // Of the bundles that are left.
};

struct GpuFilter {
  std::optional<GpuSpec> gpu;  // For one of the builds of --each-gpu. Otherwise each package has its own.
  std::set<FileId> dropped;    // Symlinks to these go too.
  std::map<FileId, ThinnedFile> thinned;
  // Staging reads only the tables of compressed bundles. This also has what lies behind them.
  std::map<FileId, std::shared_ptr<const DeviceCode>> checked;
  std::map<PackageId, std::vector<Dependency>> device_packages;  // Those for these GPUs.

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
  // With the device packages.
  const std::vector<Dependency>& dependencies(PackageId package) const { return dependencies_[package]; }
  // The place of a file among its package's, by which plugins know it. None if it is dropped.
  std::optional<uint32_t> position(FileId file) const { return positions_[file]; }
  // Null if the file is whole.
  const ThinnedFile* thinned(FileId file) const;
  const Content& content(FileId file) const;
  const std::shared_ptr<const DeviceCode>& device_code(FileId file) const;
  std::vector<const DebugFile*> debug_files(FileId file) const;
  // Without the libraries that are dropped.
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
