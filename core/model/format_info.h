// What the rest of the core knows of a package format.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/requirement.h"

namespace rockpack {

// Which kind of package a format's requirements name.
enum class DependencyKind { unstated, python, conda };

// A requirement in its format's spelling.
Requirement parse_requirement(const std::string& text, DependencyKind kind);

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
  DependencyKind dependencies = DependencyKind::unstated;
  bool can_install = false;
  bool can_index = false;
  bool can_restamp = false;
  bool can_remove = false;    // From its indexes.
  bool indexes_dist = false;  // A dist is a channel as it stands, so build indexes it too.
};

struct ArchiveInfo {
  std::string sha256;  // Hex.
  uint64_t size = 0;
  std::string index_record;  // Text: all that the plugin needs to index the archive without opening it.
};

struct IndexPage {
  std::string key;  // Relative to the channel. It may end in a slash.
  std::string content_type;
  // From the page as it is, if it exists, to the page as it should be. Called again after a lost race.
  std::function<std::string(const std::optional<std::string>&)> merge;
};

}  // namespace rockpack
