// What is installed on this machine: who owns a file, what a package holds, and what it requires.
#pragma once

#include <map>
#include <set>

#include "core/environment/installed_package.h"
#include "core/environment/python.h"

namespace rockpack {

struct OwnedFile {
  const InstalledPackage* owner = nullptr;
  std::string path;  // Relative to the owner's root.
};

// The site-packages that a file lies in.
std::optional<fs::path> site_packages_of(const fs::path& file);

// Answers from the records that pip, conda and the system's package manager keep. It reads each of pip's and
// conda's records only when a question needs it, and remembers it. It can be used from any thread.
class Environment {
 public:
  // `python` is the interpreter that the user chose, or empty.
  Environment(fs::path python, Reporter& reporter)
      : reporter_(reporter), pythons_(std::move(python), reporter) {}

  Pythons& pythons() { return pythons_; }

  // The folders in which to look for the dependencies of a package that is for the `wanted` Pythons. `rocm`
  // is the ROCm tree, which is searched too if it is a conda prefix.
  SearchPath search_path(const PythonAbi& wanted, const fs::path& rocm);
  // Returns the first installed package of that name, or null. If `kind` is unstated, Python distributions
  // are tried before conda packages.
  const InstalledPackage* find(const std::string& name, DependencyKind kind, const SearchPath& search);
  const InstalledPackage::Contents& contents(const InstalledPackage& package);

  // The owner of a file, in whatever site-packages or prefix it lies.
  std::optional<OwnedFile> distribution_owning(const fs::path& file);
  std::optional<OwnedFile> conda_package_owning(const fs::path& real_path);
  // The files of that name that the distributions of one site-packages own.
  std::vector<OwnedFile> files_named(const std::string& name, const fs::path& site_packages);
  // Likewise for a library: those of that name or, failing that, those that have it as their SONAME.
  std::vector<OwnedFile> libraries_named(const std::string& name, const fs::path& site_packages);
  // The files of that site-packages' distributions whose path fits a glob.
  std::vector<OwnedFile> files_matching(const std::string& glob, const fs::path& site_packages);
  // The conda, Debian or RPM package that each file came from. Files that none owns are not in the result.
  std::map<fs::path, std::shared_ptr<const Origin>> origins_of(const std::set<fs::path>& real_paths);

 private:
  const std::vector<InstalledPackage>& packages_in(const fs::path& root, DependencyKind kind);
  bool may_own(const InstalledPackage& package, const std::string& path);

  Reporter& reporter_;
  Pythons pythons_;
  std::mutex mutex_;
  std::map<std::pair<fs::path, DependencyKind>, std::vector<InstalledPackage>> packages_;
  std::map<const InstalledPackage*, std::string> file_lists_;
  std::map<const InstalledPackage*, InstalledPackage::Contents> contents_;
};

}  // namespace rockpack
