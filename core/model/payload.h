// What goes into a package, and why. Every format starts from the same payload.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/config/config.h"
#include "core/rocm/device_code.h"
#include "formats/wheel_file.h"
#include "rpath/edit.h"

namespace rockpack {

// What an entry's path is relative to.
enum class Area {
  site_packages,  // An input wheel's root, purelib and platlib.
  scripts,        // Its .data/scripts.
  headers,        // Its .data/headers.
  data,           // Its .data/data.
  dist_info,      // Its .dist-info, RECORD aside.
  prefix,         // An install prefix: `files:` and `components:`.
  bundled,        // What the closure brought in, in the shape lib/…, share/….
};

// Who supplies a library at run time.
struct Provider {
  enum class Kind {
    payload,              // `entry` of this package.
    sibling,              // `entry` of `package`, which the same build makes.
    python_distribution,  // `path` in site-packages, owned by `package`.
    conda_package,        // `path` in the prefix, owned by `package`.
    platform,             // Every host has it.
    external,             // Declared to come from elsewhere: --exclude, --runtime system.
  };

  Kind kind = Kind::platform;
  size_t entry = 0;
  std::string package;
  std::string path;
};

struct Link {
  std::string name;
  Provider provider;
  bool opened_by_name = false;  // Rather than NEEDED.
};

// The last step of the chain that brings an entry in.
struct Reason {
  enum class Kind { input, needed, opened_by_name, data, included };

  Kind kind = Kind::input;
  std::optional<size_t> parent;  // The entry that wants it.
};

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

struct Entry {
  Area area = Area::prefix;
  std::string path;
  Content content;
  bool executable = false;
  std::string link_target;  // For a symlink, which is relative and has no content.
  // For a symlink: the file that it finally leads to, if this package or a sibling has it.
  std::optional<Provider> resolves_to;
  // Programs ask for it by this name, so a format must keep it reachable under it.
  bool keeps_name = false;
  bool is_rocm = false;  // Never renamed.

  std::shared_ptr<const ElfInfo> elf;
  std::vector<Link> links;
  std::shared_ptr<const DeviceCode> device_code;
  std::shared_ptr<const ElfEdits> thinning;  // Removes other GPUs' code; made along with the RPATH edits.

  Reason reason;
  fs::path source;  // Empty for a member of a wheel.
  std::shared_ptr<const Origin> origin;
};

// Another package that this one needs at run time.
struct Dependency {
  Provider::Kind kind = Provider::Kind::sibling;
  std::string name;
  std::string version;
  std::string build;  // A conda package's build string.
};

// A library that the package needs and leaves to its user.
struct External {
  std::string name;
  std::string reason;  // "excluded", "system runtime"
  fs::path found_at;   // On the build machine, if it was.
};

// Runtime and devel packages need no device code of their own, and take their dependents' GPU verdict.
enum class Role { application, runtime, devel };

struct Payload {
  PackageConfig package;  // Its name and version are always set.
  Role role = Role::application;
  std::optional<WheelName> wheel;  // The input, if it is a wheel.
  std::string architecture;        // "x86_64"; empty with no native code.
  std::vector<std::string> gpus;   // The entries that it is built for.
  bool gpu_variant = false;        // One of the builds of --each-gpu.
  // Prefix packages that depend on each other share a name here, so that a format can lay them out as one
  // tree.
  std::string tree_name;
  std::vector<std::string> build_prefixes;  // Where the prefix files were; text files may name these.

  std::vector<Entry> entries;
  std::vector<Dependency> dependencies;
  std::vector<External> externals;
  // The environments on this machine in which its Python and conda dependencies were found.
  std::vector<fs::path> site_packages_folders;
  std::vector<fs::path> conda_prefixes;
};

}  // namespace rockpack
