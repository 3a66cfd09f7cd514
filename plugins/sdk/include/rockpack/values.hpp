// The structs of plugin.h as C++ values. Each type is named after its C struct, as Entry is after
// rockpack_entry, and plugin.h says what each field means. Strings and lists are copies, but a Content is a
// handle that lasts only until the plugin's function returns.
#pragma once

#include <rockpack/plugin.h>

#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace rockpack::sdk {

using Strings = std::vector<std::string>;

struct Diagnostic {
  std::string message;
  Strings notes;
  std::string help;
};

// Any exception fails the call with its message. This one also carries notes and help.
struct Failure : std::runtime_error {
  explicit Failure(Diagnostic what) : std::runtime_error(what.message), diagnostic(std::move(what)) {}
  Diagnostic diagnostic;
};

// A handle to bytes of any size. The services of Host make and read these.
using Content = const rockpack_content*;

enum class Area {
  site_packages = ROCKPACK_AREA_SITE_PACKAGES,
  scripts = ROCKPACK_AREA_SCRIPTS,
  headers = ROCKPACK_AREA_HEADERS,
  data = ROCKPACK_AREA_DATA,
  dist_info = ROCKPACK_AREA_DIST_INFO,
  prefix = ROCKPACK_AREA_PREFIX,
  bundled = ROCKPACK_AREA_BUNDLED
};
enum class Role {
  application = ROCKPACK_ROLE_APPLICATION,
  runtime = ROCKPACK_ROLE_RUNTIME,
  devel = ROCKPACK_ROLE_DEVEL
};
enum class ElfKind {
  shared_library = ROCKPACK_ELF_SHARED_LIBRARY,
  executable = ROCKPACK_ELF_EXECUTABLE,
  static_executable = ROCKPACK_ELF_STATIC_EXECUTABLE,
  device_code = ROCKPACK_ELF_DEVICE_CODE,
  other = ROCKPACK_ELF_OTHER
};
enum class ArchiveKind {
  zip = ROCKPACK_ZIP,
  zip_stored = ROCKPACK_ZIP_STORED,
  tar_zstd = ROCKPACK_TAR_ZSTD,
  tar_gzip = ROCKPACK_TAR_GZIP
};
enum class DependencyKind {
  unstated = ROCKPACK_DEPENDENCIES_UNSTATED,
  python = ROCKPACK_DEPENDENCIES_PYTHON,
  conda = ROCKPACK_DEPENDENCIES_CONDA
};

// Who supplies a file at run time. `kind` says which of the other fields are set.
struct Provider {
  enum class Kind {
    payload = ROCKPACK_PROVIDER_PAYLOAD,
    sibling = ROCKPACK_PROVIDER_SIBLING,
    python_distribution = ROCKPACK_PROVIDER_PYTHON_DISTRIBUTION,
    conda_package = ROCKPACK_PROVIDER_CONDA_PACKAGE,
    platform = ROCKPACK_PROVIDER_PLATFORM,
    external = ROCKPACK_PROVIDER_EXTERNAL
  };

  Kind kind = Kind::payload;
  size_t entry = 0;
  std::string package;
  std::string path;
};

// A library that an ELF file uses. This is not a symlink.
struct Link {
  std::string name;
  Provider provider;
  bool opened_by_name = false;
};

struct VersionNeed {
  std::string library;
  Strings versions;
};

struct Elf {
  ElfKind kind = ElfKind::other;
  std::string architecture;
  std::string soname;
  Strings needed;
  std::vector<VersionNeed> version_needs;
  uint32_t x86_isa_needed = 0;
  std::string unique_name;

  // Whether the dynamic loader loads it, so that it can have an RPATH.
  bool is_dynamic() const { return kind == ElfKind::shared_library || kind == ElfKind::executable; }
};

struct Symbol {
  std::string name;
  std::string version;
  std::string library;
  bool weak = false;
};

struct LicenseFile {
  std::string name;
  Content content = nullptr;
};

// The project that bundled files were taken from, with its licences.
struct Origin {
  std::string name;
  std::string version;
  std::string purl;
  std::string license;
  std::vector<LicenseFile> license_files;
};

// One file or symlink of the payload.
struct Entry {
  size_t index = 0;  // Its position in the payload's `entries`.
  Area area = Area::prefix;
  std::string path;
  Content content = nullptr;
  bool executable = false;
  bool keeps_name = false;
  bool is_rocm = false;
  std::string link_target;
  std::shared_ptr<const Provider> resolves_to;  // Null unless it is a symlink to a file.
  std::shared_ptr<const Elf> elf;               // Null unless it is an ELF file.
  std::vector<Link> links;
  std::optional<size_t> origin;  // A position in the payload's `origins`.

  bool is_symlink() const { return !link_target.empty(); }
};

// Another package that this one needs. Require exactly `version`, unless `limits` gives a range.
struct Dependency {
  Provider::Kind kind = Provider::Kind::sibling;
  std::string name;
  std::string version;
  std::string build;
  std::string limits;
};

// The options that the user set for this format. For one that is not set, the getters return an empty list or
// the fallback.
struct Options {
  std::map<std::string, Strings> values;

  Strings list(const std::string& name) const { return values.contains(name) ? values.at(name) : Strings(); }
  std::string text(const std::string& name, const std::string& fallback = "") const {
    return list(name).empty() ? fallback : values.at(name).front();
  }
  bool boolean(const std::string& name, bool fallback = false) const {
    return list(name).empty() ? fallback : text(name) == "true";
  }
  int64_t integer(const std::string& name, int64_t fallback = 0) const {
    return list(name).empty() ? fallback : std::stoll(text(name));
  }
};

struct DevicePackage {
  std::string gpu;
  std::string name;
};

// One package of the build, before a format has laid it out.
struct Payload {
  Role role = Role::application;
  std::string name;
  std::string version;
  std::string summary;
  std::string license;
  std::vector<LicenseFile> license_files;
  std::string homepage;
  std::string wheel;
  std::string architecture;
  Strings gpus;
  bool gpu_variant = false;
  std::string tree_name;
  Strings build_prefixes;
  std::vector<Entry> entries;
  std::vector<Origin> origins;
  std::vector<Dependency> dependencies;
  Options options;
  std::vector<DevicePackage> device_packages;
  std::string host;  // For a device package, the name of its host package.

  // The package name to use in the name of the folder of bundled files. A device package uses its host
  // package's, because its data has to lie beside that package's libraries.
  const std::string& owner_of_bundled() const { return host.empty() ? name : host; }
};

// One file of a package. The comment on rockpack_file says which fields to set for what.
struct File {
  std::string archive_path;
  std::string install_path;
  Content content = nullptr;
  bool executable = false;
  std::string link_target;
  std::optional<size_t> entry;  // None for a file that the plugin makes.
  std::string new_soname;
  std::shared_ptr<const Provider> stub_for;
};

// Returns a File that packs the entry unchanged, at these two paths.
inline File place(const Entry& entry, std::string archive_path, std::string install_path) {
  return {.archive_path = std::move(archive_path),
          .install_path = std::move(install_path),
          .executable = entry.executable,
          .link_target = entry.link_target,
          .entry = entry.index};
}

// What `plan`, `install` and `restamp` return: a rockpack_package together with its files. `restamp` leaves
// `files` empty.
struct Package {
  std::string name;
  std::string version;
  std::string platform;
  std::string glibc;
  std::string python;
  Strings requirements;
  Strings required_names;
  std::string site_packages;
  std::string file;
  std::string channel_file;
  std::string pin;
  std::string state;
  std::vector<File> files;
};

// A file, a symlink or a folder in a zip or a tar.
struct Member {
  std::string path;
  Content content = nullptr;
  bool executable = false;
  std::string link_target;
  bool is_folder = false;
  std::string sha256;  // 32 raw bytes, filled in by the services that pack and unpack.
};

// Turns a plan's files into members to pack, each at its archive path.
inline std::vector<Member> members_of(const std::vector<File>& files) {
  std::vector<Member> members;
  members.reserve(files.size());
  for (const File& file : files) {
    members.push_back({.path = file.archive_path,
                       .content = file.content,
                       .executable = file.executable,
                       .link_target = file.link_target});
  }
  return members;
}

// What `write` returns: the two arguments of `set_artifact`.
struct Artifact {
  Content content = nullptr;
  std::string index_record;
};

// What has happened to one archive of a channel. `index` gets a list of these.
struct Change {
  enum class Kind { add = ROCKPACK_CHANGE_ADD, yank = ROCKPACK_CHANGE_YANK, remove = ROCKPACK_CHANGE_REMOVE };

  Kind kind = Kind::add;
  std::string channel_file;
  std::string sha256;  // Hex.
  uint64_t size = 0;   // The archive's size, which is `file_size` in C.
  std::string index_record;
  std::string reason;
  int64_t time = 0;
};

struct PlanRequest {
  Payload payload;
  std::vector<Package> siblings;

  // The plan of a device package's host package. Null for any other payload.
  const Package* host() const { return payload.host.empty() ? nullptr : &siblings.at(0); }
};

struct WriteRequest {
  Payload payload;
  Package plan;
  int64_t timestamp = 0;
};

struct InstallRequest {
  std::string archive;
  Content content = nullptr;
  std::string prefix;
  std::string python_version;
};

struct RestampRequest {
  std::string archive;
  Content content = nullptr;
  std::string version;
  std::string old_version;
  Strings siblings;
  Strings version_files;
  int64_t timestamp = 0;
};

// What `restamp` returns: the package under its new version, and the new archive.
struct Restamped {
  Package package;
  Artifact artifact;
};

struct OptionSpec {
  enum class Type {
    text = ROCKPACK_OPTION_TEXT,
    boolean = ROCKPACK_OPTION_BOOLEAN,
    integer = ROCKPACK_OPTION_INTEGER,
    list = ROCKPACK_OPTION_LIST
  };

  std::string name;
  Type type = Type::text;
  std::string help;
  Strings choices;
};

}  // namespace rockpack::sdk
