// One artifact, installed as its user would have it, in a new temporary folder.
#pragma once

#include <atomic>

#include "base/file.h"
#include "base/process.h"
#include "core/dist/dist.h"
#include "core/environment/machine.h"
#include "core/verify/context.h"
#include "core/verify/linked_dependencies.h"

namespace rockpack {

class Workspace {
 public:
  // The manifest must outlive it. Logs go into `evidence`.
  Workspace(const Manifest& manifest, ArtifactId id, EvidenceFolder evidence, const VerifyContext& context);

  const VerifyContext& context() const { return context_; }
  const Config& config() const { return context_.config; }
  const EvidenceFolder& evidence() const { return evidence_; }
  const fs::path& prefix() const { return prefix_; }
  // The machine's, in which all of this lies.
  fs::path temporary_folder() const { return folder_.path().parent_path(); }
  // For a device package this is its host, with the files of both.
  const Installation& package() const { return packages_.back(); }
  // What it needs from the dist, then the package itself.
  const std::vector<Installation>& packages() const { return packages_; }
  const Digests& siblings() const { return siblings_; }
  const std::vector<Dependency>& dependencies() const { return dependencies_; }
  const std::vector<External>& externals() const { return externals_; }
  // Those that this machine has, in a folder that its loader does not search.
  const std::vector<External>& out_of_reach() const { return out_of_reach_; }
  bool is_external(const std::string& library) const { return rockpack::is_external(library, externals_); }

  // Null if none suits the package. It runs in the prefix as bin/python.
  const Python* python() const;
  std::string why_no_python() const;
  // Those that it needs from the user's LD_LIBRARY_PATH.
  const std::vector<fs::path>& python_libraries() const { return python_libraries_; }
  // It has links to them, and is empty if there are none.
  const fs::path& python_library_folder() const { return python_library_folder_; }
  // Why it does not start, even with nothing installed; or "".
  const std::string& python_fault() const { return python_fault_; }
  // Where its dependencies are looked for.
  const SearchPath& search_path() const { return search_path_; }
  const LinkedDependencies& linked() const { return linked_; }
  // What the packages require, and neither the dist nor this machine has.
  const std::vector<std::string>& missing_requirements() const { return missing_; }

  // Only the variables on an allow-list are passed on, so that no secret is.
  Variables clean_environment() const;
  // The folders of the user's LD_LIBRARY_PATH that hold externals.
  const std::vector<fs::path>& library_path() const { return library_path_; }
  std::vector<std::string> launched(const std::vector<std::string>& command) const;

  // A path that is not taken yet, outside the prefix. Any thread may ask.
  fs::path scratch_path(const std::string& name);
  // Returns its path in the evidence folder.
  std::string keep_log(const fs::path& log) const;
  // With the prefix taken out of paths, since it is gone by the time anyone reads them.
  std::string without_prefix(const std::string& text) const;

  // Adds what the Python environment has, once the load checks have seen the package without it.
  void add_for_tests(bool with_rest_of_dist);

 private:
  Installation install(const ArtifactRecord& record, const fs::path& prefix) const;
  void install_with_siblings(ArtifactId id);
  void install_device_packages(const ArtifactRecord& record);
  void join_device_packages(const std::string& subject);
  void find_rest_of_dist(const ArtifactRecord& record);
  void make_virtual_environment();
  void link_dependencies(const ArtifactRecord& record);
  void find_externals();
  void try_python();

  const Manifest& manifest_;
  const VerifyContext& context_;
  EvidenceFolder evidence_;
  TemporaryFolder folder_;
  fs::path prefix_;
  std::optional<Python> python_;
  PythonVersion python_version_;
  fs::path site_packages_;
  std::vector<fs::path> python_libraries_;
  fs::path python_library_folder_;
  std::string python_fault_;
  std::vector<Installation> packages_;
  Digests siblings_;
  std::vector<ArtifactId> installed_;
  std::vector<Dependency> dependencies_;
  std::map<std::string, ArtifactId> rest_of_dist_;  // Not installed, by normalized name.
  std::vector<External> externals_;
  std::vector<External> out_of_reach_;
  std::vector<fs::path> library_path_;
  SearchPath search_path_;
  LinkedDependencies linked_;
  std::vector<std::string> missing_;
  std::atomic<int> scratch_count_ = 0;
};

}  // namespace rockpack
