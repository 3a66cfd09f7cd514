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
  bundled,        // What staging bundled for the inputs, in the shape lib/…, share/….
};

// Who provides a library at run time.
struct Provider {
  enum class Kind {
    build,                // `file`, of this package or a sibling.
    python_distribution,  // `path` in site-packages, owned by `package`.
    conda_package,        // `path` in the prefix, owned by `package`.
    platform,             // Every user's system has it.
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
  bool opened_by_name = false;  // It is opened with dlopen, rather than named in DT_NEEDED.
};

// Why a file is in its package. Following `parent` from file to file gives the whole chain that brought it
// in.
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

// One file of the build. Nothing is copied to disk: `content` refers to where the bytes already are.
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
  bool is_rocm = false;  // ROCm's libraries are never renamed.
  std::shared_ptr<const ElfInfo> elf;
  std::vector<LibraryUse> uses;
  std::shared_ptr<const DeviceCode> device_code;
  Reason reason;
  fs::path source;  // Empty for a member of a wheel.
  std::shared_ptr<const Origin> origin;
  PackageId package{};
  std::vector<DebugFile> debug_files;  // The debug information that --split-debug has moved out of it.

  std::string name() const { return path.substr(path.rfind('/') + 1); }
};

// Another package that this one needs at run time.
struct Dependency {
  enum class Kind { sibling, python_distribution, conda_package };

  Kind kind = Kind::sibling;
  std::string name;
  std::string version;
  std::string build;    // A conda package's build string.
  PackageId sibling{};  // Valid only in a graph. Records name their siblings by file instead.
  std::string limits;   // The versions that will do, as in ">=2.14". Empty if only this one will.
};

// A distribution that holds a dependency's kernels for some GPUs. The dependency does not require it, so a
// package that is built for those GPUs has to.
struct DevicePackage {
  Dependency dependency;
  std::vector<std::string> targets;
};

// An environment variable, and the file or folder of the package that it is to name once that is installed.
struct PackageVariable {
  std::string name;
  Area area = Area::prefix;
  std::string path;
  std::optional<std::string> value;  // If this is set, the variable has this fixed value and names no file.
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
  fs::path found_at;   // Where the build machine has it, if it was found there.
};

// Whether a library of this name, or one that fits this glob, is declared to come from elsewhere.
bool is_external(const std::string& name, const std::vector<External>& externals);

// The places on this machine in which dependencies are installed.
struct SearchPath {
  std::vector<fs::path> site_packages;
  std::vector<fs::path> conda_prefixes;
  // The Python that markers are evaluated for. If it is not set, it is taken from the folders' names.
  std::optional<PythonVersion> python;
};

// Runtime and devel packages need no device code of their own, and inherit their dependents' GPU verdict.
enum class Role { application, runtime, devel };

// What --split-gpus has made of a package.
enum class SplitRole {
  plain,
  host,    // The host package, which leaves its device code and data to device packages.
  device,  // It has the device code and data for one GPU that were taken out of a host package.
  shared,  // It has what several GPUs have in common. Their device packages depend on it.
};

// A host package or a shared one can run on a GPU only together with a device package.
inline bool needs_device_package(SplitRole role) {
  return role == SplitRole::host || role == SplitRole::shared;
}
// Whether the package was split off from a host package.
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

// The parts of a Payload that only a host package has.
struct HostParts {
  FileId list{};  // The file that lists its device packages for the loader. The plan fills it in.
  std::map<std::string, PackageId> devices;  // By processor.
  std::map<FileId, ElfEdits> edits;          // These take the bundles out of its libraries.
};

// The parts of a Payload that only a device package or a shared one has.
struct DeviceParts {
  PackageId host{};
  FileId code_file{};
  std::string family;  // The family in --gpu that brought in this GPU. Empty if it was named by itself.
  std::vector<std::shared_ptr<const Origin>> origins;  // The origins of the libraries whose code it has.
};

// What staging has decided about how one program or library is to be edited, beyond what StagedFile::uses
// says.
struct Linking {
  std::vector<std::string> unlinked;  // NEEDED entries to remove.
  // Absolute folders that stay in its search path, since they hold externals.
  std::vector<std::string> kept_folders;
  // For a bundled library that a format may rename: a CRC of its bytes, which goes into its new name.
  std::optional<uint32_t> checksum;
  // The names by which Python code opens this library. Such code has no RPATH to find them by, so the library
  // links to those names, and they are already loaded when the code asks for them.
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
  // Where its prefix files lay on the build machine. Text files may still name these folders.
  std::vector<std::string> build_prefixes;
  std::vector<FileId> files;
  std::vector<Dependency> dependencies;
  std::vector<DevicePackage> device_packages;
  std::vector<VariableSetter> variable_setters;
  std::vector<External> externals;
  std::map<FileId, Linking> linking;  // Only the few files that need any of it have an entry.
  SearchPath search_path;             // Where its Python and conda dependencies were found.
  std::vector<GpuSpec> gpus;          // Its own, or else the config's.
  // The faults that staging found in libraries, by library name. The static checks report them.
  std::multimap<std::string, Diagnostic> library_faults;

  SplitRole split_role = SplitRole::plain;
  HostParts as_host;
  DeviceParts as_device;
  const Linking& linking_of(FileId file) const;
};

// Whether a file comes from the package's author, rather than from ROCm or another project.
bool is_users_own(const StagedFile& file, const Payload& payload);

// Whether a format may give the file another name. Only bundled third-party libraries can be renamed: ROCm's
// and the package's own keep their names.
bool may_be_renamed(const StagedFile& file);

// Whether `user` may depend on `provider` for a library. Only a wheel can depend on a wheel, and then the
// provider must install on its architecture and on every Python that it is for.
bool can_provide(const Payload& provider, const Payload& user);

class PackageGraph {
 public:
  PackageId add_package(Payload payload) { return packages_.add(std::move(payload)); }
  FileId add_file(PackageId package, StagedFile file);
  // These do nothing if the package has that dependency already.
  void add_dependency(PackageId package, const Dependency& dependency);
  void add_sibling(PackageId package, PackageId sibling);

  Payload& operator[](PackageId id) { return packages_[id]; }
  const Payload& operator[](PackageId id) const { return packages_[id]; }
  StagedFile& operator[](FileId id) { return files_[id]; }
  const StagedFile& operator[](FileId id) const { return files_[id]; }
  size_t package_count() const { return packages_.size(); }
  size_t file_count() const { return files_.size(); }

  // The packages of the build that this one depends on directly.
  std::vector<PackageId> siblings(PackageId package) const;
  // All packages, each after the siblings that it needs.
  std::vector<PackageId> packages() const;

 private:
  IdTable<PackageId, Payload> packages_;
  IdTable<FileId, StagedFile> files_;
};

}  // namespace rockpack
