// One package of the graph while it is being staged, with the indexes that staging needs.
#pragma once

#include <map>
#include <unordered_map>

#include "base/path_table.h"
#include "core/model/graph.h"
#include "core/model/rules.h"

namespace rockpack {

// Normalizes a path, and drops any `..` that would lead out of the package.
std::string inside_package(const fs::path& path);
// The path in the package of what a library looks for at `relative` from its own folder.
std::string path_beside(const StagedFile& library, const fs::path& relative);

class StagedPackage {
 public:
  StagedPackage(PackageGraph& graph, PackageConfig config)
      : graph_(graph), id_(graph.add_package({.config = std::move(config)})) {}

  PackageId id() const { return id_; }
  PackageGraph& graph() const { return graph_; }
  Payload& payload() const { return graph_[id_]; }
  const PackageConfig& config() const { return payload().config; }
  const std::string& name() const { return config().name; }
  const std::vector<FileId>& files() const { return payload().files; }
  // This takes the id of any file of the build, not only of this package.
  StagedFile& operator[](FileId file) const { return graph_[file]; }
  bool owns(const Provider& provider) const {
    return provider.kind == Provider::Kind::build && graph_[provider.file].package == id_;
  }

  // Adding the same source at the same path again changes nothing; another source there is an error.
  FileId add(StagedFile file);
  // Empties the package, so that its files can be put back in order, or left out.
  std::vector<FileId> take_files();
  void put_back(FileId file);
  void add_external(const External& external);
  // Reads the ELF facts and the device code of the files that were added since the last call.
  void read_new_files(const Rules& rules);

  std::optional<FileId> at_path(Area area, const std::string& path) const;
  // Whether any file lies below it. The empty path is the top of the area.
  bool has_folder(Area area, const std::string& path) const;
  std::optional<FileId> from_source(const fs::path& real_path) const;
  // Every library, and symlink to one, by its file name. A library is also there by its SONAME.
  const std::multimap<std::string, FileId>& libraries() const { return libraries_; }
  // Builds for particular CPUs, under glibc-hwcaps/, come last. An RPATH has to lead to the baseline build,
  // from whose folder the loader finds the others.
  std::vector<FileId> libraries_named(const std::string& name) const;
  void add_library_name(const std::string& name, FileId file) { libraries_.emplace(name, file); }

 private:
  std::optional<FileId> find_same(const StagedFile& file) const;
  void index(FileId id);

  PackageGraph& graph_;
  PackageId id_;
  std::map<Area, PathTable<FileId>> by_path_;
  std::unordered_map<std::string, FileId> by_source_;
  std::multimap<std::string, FileId> libraries_;
  size_t files_read_ = 0;
};

}  // namespace rockpack
