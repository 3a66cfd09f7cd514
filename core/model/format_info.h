// What the rest of the core knows of a package format. Formats are plugins, so the core asks what one can do
// instead of testing its name.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "formats/requirement.h"

namespace rockpack {

// Which kind of package a format's requirements name.
enum class DependencyKind { unstated, python, conda };

// Parses a requirement as its format spells it: PEP 508 or a conda spec. If the format does not state its
// kind, PEP 508 is tried first.
Requirement parse_requirement(const std::string& text, DependencyKind kind);

// An option that a format accepts under `options:` in the config.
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
  std::vector<std::string> suffixes;  // The suffixes of the archives that it installs, such as ".whl".
  std::vector<OptionSpec> options;
  DependencyKind dependencies = DependencyKind::unstated;
  bool can_install = false;
  bool can_index = false;
  // Whether it can give a finished archive another version, for `promote --version`.
  bool can_restamp = false;
  bool can_remove = false;    // Whether it can take a package out of its indexes.
  bool indexes_dist = false;  // Whether `build` writes its indexes too, so that the dist works as a channel.
};

// What is known of an archive once it has been written.
struct ArchiveInfo {
  std::string sha256;  // Hex.
  uint64_t size = 0;
  std::string index_record;  // Text: all that the plugin needs to index the archive without opening it.
  FileState state;           // Of the file that was hashed. It is not stored.
};

// A change to one page of a channel. It is given as a function rather than as text, so that it can be merged
// with what other publishers write at the same time.
struct IndexPage {
  std::string key;  // Relative to the channel. It may end in a slash.
  std::string content_type;
  // Takes the page's current text, if the page exists, and returns its new text. It is called again if
  // another publisher changes the page first.
  std::function<std::string(const std::optional<std::string>&)> merge;
};

}  // namespace rockpack
