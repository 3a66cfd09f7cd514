// A model of a package, its siblings and its dependencies as if they were installed together, and of what the
// dynamic loader would map for each of the package's files. Nothing is written to disk. All the static checks
// work on this, so a library that merely happens to be on this machine cannot hide a fault.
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

  // Takes a path or a glob that is relative to this file's folder, and makes it relative to the prefix.
  std::string beside(const std::string& path) const {
    return (fs::path(install_path).parent_path() / path).lexically_normal();
  }
  std::string file_name() const { return fs::path(install_path.empty() ? name : install_path).filename(); }
  // The name that the rules know it by: its SONAME or else its file name, without any hash that a repair tool
  // added.
  std::string library_name() const;
  bool is_shipped() const { return owner == Owner::package || owner == Owner::sibling; }
};

// A NEEDED entry that no RPATH leads to.
struct Unreached {
  std::string name;
  const Binary* requester = nullptr;
  const Binary* elsewhere = nullptr;  // A file of that name that is installed, but out of the loader's reach.
  // If there is none: the requirements that are not installed here, and may have it.
  std::vector<std::string> suppliers;
};

// Everything that is mapped when one file of the package, the root, is loaded. Symbols are looked up in
// these.
struct Scope {
  const Binary* root = nullptr;
  std::vector<const Binary*> files;              // The root first.
  std::map<std::string, const Binary*> by_name;  // As NEEDED entries name them.
  std::map<const Binary*, std::shared_ptr<const LoadedFile>> loaded;
  std::vector<Unreached> unreached;
  // Libraries that the user's machine is to supply, and of which no copy is read here.
  std::set<std::string> unseen;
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

  // The ROCm libraries that the package links to itself, and those that they need in turn. A library that
  // only a requirement such as torch needs is left out.
  std::set<const Binary*> rocm_libraries_in_use() const;
  // The AMD targets that it is built for or, if it names no GPU, those that its code covers.
  std::vector<std::string> wanted_targets() const;

  // Libraries by the names that they are installed under, symlinks included.
  const std::multimap<std::string, const Binary*>& by_file_name() const { return by_file_name_; }

  // The package's name and a file's path as they were before a format laid them out. A finding that uses
  // these has the same text in every format, and so is shown only once.
  const std::string& package_name() const;
  std::string shown_path(const PackageFile& file) const;
  // Null unless the package is a plan.
  const StagedFile* staged(const PackageFile& file) const;

  bool is_external(const std::string& name) const { return rockpack::is_external(name, subject.externals); }
  bool is_module(const Binary& binary) const {
    return binary.owner == Binary::Owner::package && facts.modules.contains(binary.name);
  }
  // Whether the package still works if `file` cannot find `library`. That is assumed if `file` is loaded only
  // by plugins or inner modules that nothing links to, none of them uses a GPU library, and the package has
  // other native code that does not depend on it.
  bool is_optional(const Binary& file, const std::string& library) const;
  // Whether dlopen would find an installed file.
  bool can_open(const std::string& name, const std::shared_ptr<const LoadedFile>& opener) const;

  // Of the requirements that are not installed here, those that could install a file at this path, and those
  // that could install one where dlopen would find it. Only they can excuse a missing file.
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
  Resolver system_{{}};
};

// Whether `text`, which is a path or a line from `file`, refers to the prefix that the package is installed
// in.
bool is_install_prefix(const std::string& text, const PackageFile& file);

}  // namespace rockpack
