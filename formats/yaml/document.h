// A YAML file as a tree of text. Nothing is taken for a number, so `7.10` stays 7.10. Aliases and merge keys
// are already resolved.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace rockpack {

inline constexpr size_t most_config_bytes = 1'000'000;
inline constexpr size_t deepest_config = 32;
// The limit on a config's size in memory, with every alias expanded. A small file can expand enormously
// through aliases of aliases. Each node counts as its text plus the size of a YamlNode.
inline constexpr size_t most_expanded_config_bytes = 16'000'000;

struct YamlNode {
  enum class Kind { null, scalar, sequence, mapping };

  Kind kind = Kind::null;
  std::string text;
  std::vector<YamlNode> keys;   // Of a mapping: scalars, one for each item.
  std::vector<YamlNode> items;  // Of a sequence or a mapping.
  int line = 0;                 // The line and the column both count from 0.
  int column = 0;

  const YamlNode* find(std::string_view key) const;
};

class YamlFile {
 public:
  // Throws a usage error if `text` is not one YAML document, or exceeds a limit.
  YamlFile(std::string name, std::string text);

  const YamlNode& root() const { return root_; }
  // Adds the file's name, the node's line and a caret.
  Diagnostic locate(Diagnostic diagnostic, const YamlNode& node) const;

 private:
  Diagnostic explain_syntax_error(const std::string& complaint, const YamlNode& place) const;
  std::string_view line_at(int index) const;

  std::string name_;
  std::string text_;
  YamlNode root_;
};

}  // namespace rockpack
