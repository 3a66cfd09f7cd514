// One artifact, installed as its user would have it, in a folder that no one has seen before.
#pragma once

#include "base/file.h"
#include "base/process.h"
#include "core/dist/dist.h"
#include "core/verify/linked_dependencies.h"

namespace rockpack {

class Workspace {
 public:
  // Logs go below `evidence_folder`, or nowhere if that is empty.
  Workspace(const ArtifactRecord& record, const std::vector<ArtifactRecord>& dist, fs::path evidence_folder,
            const Config& config, const Formats& formats);

  const Config& config() const { return config_; }
  const fs::path& prefix() const { return prefix_; }
  const Installation& package() const { return packages_.back(); }
  // What it needs from the dist, then the package itself.
  const std::vector<Installation>& packages() const { return packages_; }
  const std::vector<External>& externals() const { return externals_; }
  bool is_external(const std::string& library) const;

  // Null if none suits the package. It runs in the prefix as bin/python.
  const Python* python() const;
  std::string why_no_python() const;
  const std::vector<fs::path>& conda_environments() const { return conda_environments_; }
  const Borrowed& borrowed() const { return borrowed_; }
  // What the packages require, and neither the dist nor this machine has.
  const std::vector<std::string>& missing_requirements() const { return missing_; }

  // Only what is on an allow-list comes from ours, so that no secret does.
  Variables clean_environment() const;
  // Where externals lie that the loader would not find.
  const std::vector<fs::path>& library_path() const { return library_path_; }
  std::vector<std::string> launched(const std::vector<std::string>& command) const;

  // A path that is not taken yet, outside the prefix.
  fs::path scratch_path(const std::string& name);
  // Returns its path in the evidence folder.
  std::string keep_log(const fs::path& log) const;
  // With the prefix taken out of paths, since it is gone by the time anyone reads them.
  std::string without_prefix(const std::string& text) const;

  // Adds what the Python environment has, once the load checks have seen the package without it.
  void add_for_tests(bool with_rest_of_dist);

 private:
  Installation install(const ArtifactRecord& record, const fs::path& prefix) const;
  void install_with_siblings(const ArtifactRecord& record, const std::vector<ArtifactRecord>& dist);
  void find_rest_of_dist(const ArtifactRecord& record, const std::vector<ArtifactRecord>& dist);
  void make_virtual_environment();
  void borrow_dependencies(const ArtifactRecord& record);
  void find_externals();

  const Config& config_;
  const Formats& formats_;
  TemporaryFolder folder_;
  fs::path prefix_;
  fs::path evidence_folder_;
  std::optional<Python> python_;
  std::string python_version_;
  fs::path site_packages_;
  std::vector<Installation> packages_;
  std::map<std::string, const ArtifactRecord*> rest_of_dist_;  // Not installed, by normalized name.
  std::vector<External> externals_;
  std::vector<fs::path> library_path_;
  std::vector<fs::path> conda_environments_;
  Borrowed borrowed_;
  std::vector<std::string> missing_;
  int scratch_count_ = 0;
};

// The ELF facts of rockpack itself: what this machine can load.
std::shared_ptr<const ElfInfo> own_elf();

}  // namespace rockpack
