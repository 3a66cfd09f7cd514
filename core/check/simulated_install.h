// A package, its siblings and its dependencies as if they were installed together, and what the loader would
// map for each of the package's files.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "core/check/installed_files.h"
#include "rpath/resolver.h"

namespace rockpack {

// A library or a program.
struct Binary {
  enum class Owner { package, sibling, dependency, external, platform };

  Owner owner = Owner::package;
  std::string name;          // For messages.
  std::string install_path;  // Empty for an external or a platform library.
  Content content;
  std::shared_ptr<const ElfInfo> elf;

  // A path or a glob that is given from its folder, relative to the prefix.
  std::string beside(const std::string& path) const {
    return (fs::path(install_path).parent_path() / path).lexically_normal();
  }
  std::string file_name() const { return fs::path(install_path.empty() ? name : install_path).filename(); }
  // The name that the rules know it by.
  std::string library_name() const;
  bool is_shipped() const { return owner == Owner::package || owner == Owner::sibling; }
};

// A NEEDED entry that no RPATH leads to.
struct Unreached {
  std::string name;
  const Binary* requester = nullptr;
  const Binary* elsewhere = nullptr;   // A file of that name that is installed all the same.
  std::vector<std::string> suppliers;  // Otherwise, the absent requirements that may have it.
};

// What loading one file of the package maps.
struct Scope {
  const Binary* root = nullptr;
  std::vector<const Binary*> files;              // The root first.
  std::map<std::string, const Binary*> by_name;  // As NEEDED entries name them.
  std::map<const Binary*, std::shared_ptr<const LoadedFile>> loaded;
  std::vector<Unreached> unreached;
  std::set<std::string> unseen;  // Externals and the host's libraries, where this machine has no copy.
};

class SimulatedInstall {
 public:
  SimulatedInstall(Subject subject, DependencyFiles dependencies);

  const Subject subject;
  const Terms& terms;
  const Rules& rules;
  const Package& package;
  const DependencyFiles dependencies;
  const InstalledFiles files;
  PackageFacts facts;  // `describe` fills them in.

  const std::deque<Binary>& binaries() const { return binaries_; }
  // One for each program and extension module, and for each library that none of those maps.
  const std::vector<Scope>& scopes() const { return scopes_; }
  bool is_mapped(const Binary& binary) const { return mapped_.contains(&binary); }

  // The ROCm libraries that the package calls itself, and those that they need. What torch needs is torch's
  // affair.
  std::set<const Binary*> rocm_libraries_in_use() const;
  // The AMD targets that it is built for or, if it names no GPU, those that its code covers.
  std::vector<std::string> wanted_targets() const;

  // Libraries by the names that they are installed under, symlinks included.
  const std::multimap<std::string, const Binary*>& by_file_name() const { return by_file_name_; }

  // The package's name, and a file's path, as they are in every format. Findings that use these show once.
  const std::string& package_name() const;
  std::string shown_path(const PackageFile& file) const;
  // Null unless the package is a plan.
  const StagedFile* staged(const PackageFile& file) const;

  bool is_external(const std::string& name) const { return rockpack::is_external(name, subject.externals); }
  bool is_module(const Binary& binary) const {
    return binary.owner == Binary::Owner::package && facts.modules.contains(binary.name);
  }
  // Whether the package works without that library: only plugins and modules that nothing links to load the
  // file which needs it, they do no work on a GPU, and other native code lacks nothing.
  bool is_optional(const Binary& file, const std::string& library) const;
  // Whether dlopen would find an installed file.
  bool can_open(const std::string& name, const std::shared_ptr<const LoadedFile>& opener) const;

  // The absent requirements that could install a file at this path, or one that dlopen would find. Only those
  // can excuse its lack.
  std::vector<std::string> could_install(const std::string& path) const;
  std::vector<std::string> could_supply(const std::string& name,
                                        const std::shared_ptr<const LoadedFile>& opener) const;

 private:
  void add_files(const Package& owner, LoaderSettings& settings);
  void add_dependency_files(LoaderSettings& settings);
  void place(const std::string& install_path, const Binary* binary, LoaderSettings& settings);
  void add_scope(const Binary& root);
  void load(const Binary& start, Scope& scope);
  void supply(const MissingLibrary& missing, const Binary& requester, Scope& scope);
  void load_from_system(const std::string& name, const std::shared_ptr<const LoadedFile>& found,
                        Binary::Owner owner, Scope& scope);

  std::deque<Binary> binaries_;
  std::map<fs::path, const Binary*> by_path_;
  std::multimap<std::string, const Binary*> by_file_name_;
  std::vector<Scope> scopes_;
  std::set<const Binary*> mapped_;
  std::unique_ptr<Resolver> installed_;
  Resolver host_{{}};
};

// Whether a path in a file, or a line that holds one, is in the place where the installer put the package.
bool is_install_prefix(const std::string& text, const PackageFile& file);

}  // namespace rockpack
