// What goes into the packages of a build, and why. Every format and every GPU starts from the same graph.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/id_table.h"
#include "core/model/gpu.h"
#include "core/model/settings.h"
#include "formats/debug_file.h"
#include "formats/platform.h"
#include "formats/python_abi.h"
#include "rpath/edit.h"

namespace rockpack {

enum class PackageId : uint32_t {};
// Unique in the whole graph, so that a file can refer to one of any package.
enum class FileId : uint32_t {};

// What a file's path is relative to.
enum class Area {
  site_packages,  // An input wheel's root, purelib and platlib.
  scripts,        // Its .data/scripts.
  headers,        // Its .data/headers.
  data,           // Its .data/data.
  dist_info,      // Its .dist-info, RECORD aside.
  prefix,         // An install prefix: `files:` and `components:`.
  bundled,        // What the closure brought in, in the shape lib/…, share/….
};

// Who provides a library at run time.
struct Provider {
  enum class Kind {
    build,                // `file`, of this package or a sibling.
    python_distribution,  // `path` in site-packages, owned by `package`.
    conda_package,        // `path` in the prefix, owned by `package`.
    platform,             // Every host has it.
    external,             // Declared to come from elsewhere: --exclude, --runtime system.
  };

  Kind kind = Kind::platform;
  FileId file{};
  std::string package;
  std::string path;

  static Provider of(FileId file) { return {.kind = Kind::build, .file = file}; }
};

// A library that a program or another library uses.
struct LibraryUse {
  std::string name;
  Provider provider;
  bool opened_by_name = false;  // Rather than NEEDED.
};

// The last step of the chain that brings a file in.
struct Reason {
  enum class Kind { input, needed, opened_by_name, data, included, environment, split };

  Kind kind = Kind::input;
  std::optional<FileId> parent;  // The file that wants it.
};

// "needed", "opened by name", "data", "included", "environment", "split" or "input"
std::string to_string(Reason::Kind kind);

struct LicenseFile {
  std::string name;
  Content content;
};

// The system or conda package that files were taken from.
struct Origin {
  std::string name;
  std::string version;
  std::string purl;
  std::string license;  // As its package manager states it; may be empty.
  std::vector<LicenseFile> license_files;
};

struct StagedFile {
  Area area = Area::prefix;
  std::string path;
  Content content;
  bool executable = false;
  std::string link_target;  // For a symlink, which is relative and has no content.
  // For a symlink: the file that it finally leads to, if the build has it.
  std::optional<FileId> resolves_to;
  // Programs ask for it by this name, so a format must keep it reachable under it.
  bool keeps_name = false;
  bool is_rocm = false;  // Never renamed.
  std::shared_ptr<const ElfInfo> elf;
  std::vector<LibraryUse> uses;
  std::shared_ptr<const DeviceCode> device_code;
  Reason reason;
  fs::path source;  // Empty for a member of a wheel.
  std::shared_ptr<const Origin> origin;
  PackageId package{};
  std::vector<DebugFile> debug_files;  // What --split-debug has moved out of it.

  std::string name() const { return path.substr(path.rfind('/') + 1); }
};

// Another package that this one needs at run time.
struct Dependency {
  enum class Kind { sibling, python_distribution, conda_package };

  Kind kind = Kind::sibling;
  std::string name;
  std::string version;
  std::string build;    // A conda package's build string.
  PackageId sibling{};  // In a graph only: records name their siblings by file.
  std::string limits;   // The versions that will do, as in ">=2.14". Empty if only this one will.
};

// A distribution that holds a dependency's kernels for some GPUs, and that the dependency does not require.
struct DevicePackage {
  Dependency dependency;
  std::vector<std::string> targets;
};

// An environment variable, and the file or folder of the package that it is to name once that is installed.
struct PackageVariable {
  std::string name;
  Area area = Area::prefix;
  std::string path;
  std::optional<std::string> value;  // With a fixed value, it names no file.
  std::string prefix;                // The text before the path, if it is not the variable's usual one.
};

// A small library or Python module that sets variables when it is loaded. The plan fills in the paths.
struct VariableSetter {
  FileId file{};
  std::vector<PackageVariable> variables;
};

// A library that the package needs and leaves to its user.
struct External {
  std::string name;    // Or a glob.
  std::string reason;  // "excluded", "system runtime"
  fs::path found_at;   // On the build machine, if it was.
};

// Whether a library of this name, or one that fits this glob, is declared to come from elsewhere.
bool is_external(const std::string& name, const std::vector<External>& externals);

// The places on this machine in which dependencies are installed.
struct SearchPath {
  std::vector<fs::path> site_packages;
  std::vector<fs::path> conda_prefixes;
  std::optional<PythonVersion> python;  // For markers. Otherwise the folders' names tell it.
};

// Runtime and devel packages need no device code of their own, and inherit their dependents' GPU verdict.
enum class Role { application, runtime, devel };

// What --split-gpus has made of a package.
enum class SplitRole {
  plain,
  host,    // It leaves its device code and data to device packages.
  device,  // It has a host's code and data for one GPU.
  shared,  // It has what several GPUs have in common, and their device packages need it.
};

// A host and a shared package meet a GPU only together with a device package.
inline bool needs_device_package(SplitRole role) {
  return role == SplitRole::host || role == SplitRole::shared;
}
inline bool has_host(SplitRole role) { return role == SplitRole::device || role == SplitRole::shared; }

inline SplitRole split_role_of(bool has_host, bool needs_device_package) {
  if (has_host) return needs_device_package ? SplitRole::shared : SplitRole::device;
  return needs_device_package ? SplitRole::host : SplitRole::plain;
}

struct InputWheel {
  explicit InputWheel(WheelName name);

  WheelName name;
  PythonAbi python;
  Platform platform;
};

// What only a host has.
struct HostParts {
  FileId list{};                             // Of its device packages, for the loader. The plan fills it in.
  std::map<std::string, PackageId> devices;  // By processor.
  std::map<FileId, ElfEdits> edits;          // These take the bundles out of its libraries.
};

// What only a device package or a shared one has.
struct DeviceParts {
  PackageId host{};
  FileId code_file{};
  std::string family;  // The item of --gpu that stands for this GPU among others, if any.
  std::vector<std::shared_ptr<const Origin>> origins;  // Of the libraries whose code it has.
};

// What staging has decided about the edits of one program or library, besides its uses.
struct Linking {
  std::vector<std::string> unlinked;      // NEEDED entries to remove.
  std::vector<std::string> kept_folders;  // Absolute folders of its search path, which hold externals.
  std::optional<uint32_t> checksum;       // Of a bundled library that a format may rename.
  // Python code opens it by these, and has no RPATH to find them by. So they are loaded along with it.
  std::vector<std::string> old_names;
};

// One package of the build, before any format has laid it out.
struct Payload {
  PackageConfig config;  // Its name and version are always set.
  Role role = Role::application;
  std::optional<InputWheel> wheel;
  std::string architecture;  // "x86_64"; empty with no native code.
  // Prefix packages that depend on each other share a name here, so that a format can lay them out as one
  // tree.
  std::string tree_name;
  std::vector<std::string> build_prefixes;  // Where the prefix files were; text files may name these.
  std::vector<FileId> files;
  std::vector<Dependency> dependencies;
  std::vector<DevicePackage> device_packages;
  std::vector<VariableSetter> variable_setters;
  std::vector<External> externals;
  std::map<FileId, Linking> linking;  // For the few files that need any.
  SearchPath search_path;             // Where its Python and conda dependencies were found.
  std::vector<GpuSpec> gpus;          // Its own, or else the config's.
  // What is wrong with the libraries that staging found, by their names. The static checks report it.
  std::multimap<std::string, Diagnostic> library_faults;

  SplitRole split_role = SplitRole::plain;
  HostParts as_host;
  DeviceParts as_device;
  const Linking& linking_of(FileId file) const;
};

// Whether a file is the package's author's own, rather than taken from ROCm or another project.
bool is_users_own(const StagedFile& file, const Payload& payload);

// Whether a format may give it another name: ROCm's libraries and the package's own keep theirs.
bool may_be_renamed(const StagedFile& file);

// Whether `user` can count on `provider`: a wheel can be installed only beside some other wheels.
bool can_provide(const Payload& provider, const Payload& user);

class PackageGraph {
 public:
  PackageId add_package(Payload payload) { return packages_.add(std::move(payload)); }
  FileId add_file(PackageId package, StagedFile file);
  // These add nothing that the package has already.
  void add_dependency(PackageId package, const Dependency& dependency);
  void add_sibling(PackageId package, PackageId sibling);

  Payload& operator[](PackageId id) { return packages_[id]; }
  const Payload& operator[](PackageId id) const { return packages_[id]; }
  StagedFile& operator[](FileId id) { return files_[id]; }
  const StagedFile& operator[](FileId id) const { return files_[id]; }
  size_t package_count() const { return packages_.size(); }
  size_t file_count() const { return files_.size(); }

  // The packages of the build that this one needs itself.
  std::vector<PackageId> siblings(PackageId package) const;
  // Each comes after the siblings that it needs.
  std::vector<PackageId> packages() const;

 private:
  IdTable<PackageId, Payload> packages_;
  IdTable<FileId, StagedFile> files_;
};

}  // namespace rockpack
