// A package format as the core sees it. The class Format hides the C boundary: it converts the core's types,
// runs the plugin's function and checks what comes back.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "core/model/plan.h"
#include "formats/write_settings.h"

struct rockpack_plugin;

namespace rockpack {

struct InstallTarget {
  fs::path prefix;                    // Exists, and may already hold other packages.
  PythonVersion python{.minor = 11};  // Decides which site-packages, unless the archive fixes that.
};

struct IndexChange {
  enum class Kind { add, yank, remove };

  Kind kind = Kind::add;
  std::string channel_file;
  ArchiveInfo archive;
  std::string reason;  // For a yank.
  int64_t time = 0;    // When the archive was uploaded, or 0 if that is unknown.
};

// Lets the caller wrap the moment at which a finished archive appears, for example in a lock. It must call
// `rename`, which puts the archive in its place.
using PlaceArchive = std::function<void(const ArchiveInfo& archive, const std::function<void()>& rename)>;

// Stores one page before it returns.
using UpdatePage = std::function<void(const IndexPage&)>;

struct Restamp {
  std::string version;
  std::string old_version;                 // As the config spelt it, for the version files.
  std::vector<std::string> siblings;       // The names of the packages whose pins change too.
  std::vector<std::string> version_files;  // Globs of paths in the archive.
};

struct Restamped {
  std::string version;  // The first four fields mean the same as in a Plan.
  std::vector<std::string> requirements;
  std::string file;
  std::string channel_file;
  ArchiveInfo archive;
};

class Format {
 public:
  // `origin` names the plugin in messages.
  Format(const rockpack_plugin* plugin, const std::string& origin);

  const FormatInfo& info() const;
  bool is_built_in() const;

  // Asks the plugin for the layout. The ELF files in the result are not edited yet. `siblings` are the plans,
  // in this format, of the packages of the build that this one needs.
  Plan plan(const std::shared_ptr<const Variant>& variant, PackageId package,
            const std::vector<const Plan*>& siblings, Diagnostics& diagnostics) const;
  // Writes the archive to folder/plan.file. A failure leaves no partial file.
  ArchiveInfo write(const Plan& plan, const fs::path& folder, const WriteSettings& settings,
                    const PlaceArchive& place = {}) const;
  // Unpacks the archive into the target's prefix. The files' `elf` and `device_code` are left for the caller
  // to read.
  Installation install(const fs::path& archive, const InstallTarget& target) const;
  // With no changes, writes the pages that an empty channel needs.
  void index(const std::vector<IndexChange>& changes, const UpdatePage& update) const;
  // Writes the archive again under another version, to dist/file, with native files untouched.
  Restamped restamp(const fs::path& archive, const Restamp& change, const fs::path& dist,
                    const WriteSettings& settings) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

// The formats that a command knows: the built-in ones, and the plugins that the user named.
class Formats {
 public:
  // A plugin from a file takes the place of a built-in format of its name.
  void add(Format format);
  void load(const fs::path& plugin_file);

  const std::vector<Format>& all() const { return formats_; }
  const Format* find(const std::string& name) const;
  // These throw a usage error that lists the known formats.
  const Format& named(const std::string& name) const;
  const Format& for_archive(const fs::path& archive) const;

 private:
  std::vector<Format> formats_;
};

}  // namespace rockpack
