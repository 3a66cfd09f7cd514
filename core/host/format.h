// A format plugin as the core sees it: the C boundary is behind this class.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "core/model/package.h"

struct rockpack_plugin;

namespace rockpack {

struct OptionSpec {
  enum class Type { text, boolean, integer, list };

  std::string name;
  Type type = Type::text;
  std::string help;
  std::vector<std::string> choices;  // Empty if any value will do.
};

struct FormatInfo {
  std::string name;
  std::string summary;
  std::vector<std::string> suffixes;  // Of the archives that it installs: ".whl".
  std::vector<OptionSpec> options;
  bool can_install = false;
  bool can_index = false;
  bool can_restamp = false;
  bool indexes_dist = false;  // A dist is a channel as it stands, so build indexes it too.
};

struct ArchiveInfo {
  std::string sha256;  // Hex.
  uint64_t size = 0;
  std::string index_record;  // Text: all that the plugin needs to index the archive without opening it.
};

struct InstallTarget {
  fs::path prefix;             // Exists, and may already hold other packages.
  std::string python_version;  // "3.11": which site-packages, unless the archive fixes that.
};

// Its files' content is on disk under the prefix; `elf` and `device_code` are not yet read.
struct Installation : Package {
  std::vector<std::string> problems;  // Where the archive and its own list of files disagree.
};

struct IndexChange {
  enum class Kind { add, yank };

  Kind kind = Kind::add;
  std::string channel_file;
  ArchiveInfo archive;
  std::string reason;  // For a yank.
};

struct IndexPage {
  std::string key;  // Relative to the channel. It may end in a slash.
  std::string content_type;
  // From the page as it is, if it exists, to the page as it should be. Called again after a lost race.
  std::function<std::string(const std::optional<std::string>&)> merge;
};

// Stores one page before it returns.
using UpdatePage = std::function<void(const IndexPage&)>;

struct Restamp {
  std::string version;
  std::string old_version;                 // As the config spelt it, for the version files.
  std::vector<std::string> siblings;       // The names of the packages whose pins change too.
  std::vector<std::string> version_files;  // Globs of paths in the archive.
};

struct Restamped {
  std::string version;  // As the fields of a Plan.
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
  // Reports unknown names, with the nearest spelling, and values that their specs do not allow.
  void check_options(const FormatOptions& options, Diagnostics& diagnostics) const;

  // The layout alone: ELF files are not edited yet. Options come from `payload.package`. `siblings` are the
  // plans, in this format, of its sibling dependencies.
  Plan plan(const Payload& payload, const std::vector<const Plan*>& siblings, Diagnostics& diagnostics) const;
  // Writes dist/plan.file, or nothing.
  ArchiveInfo write(const Plan& plan, const Payload& payload, const fs::path& dist,
                    const WriteSettings& settings) const;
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

class Formats {
 public:
  // A plugin from a file takes the place of a built-in format of its name.
  void add(Format format);
  void load(const fs::path& plugin_file);

  const std::vector<Format>& all() const { return formats_; }
  // These throw a usage error that lists the known formats.
  const Format& named(const std::string& name) const;
  const Format& for_archive(const fs::path& archive) const;

 private:
  std::vector<Format> formats_;
};

}  // namespace rockpack
