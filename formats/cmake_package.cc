// This is not a CMake interpreter. It splits a file into commands and follows if/else blocks, and it can
// decide only conditions that are a constant or the name of a platform.

#include "formats/cmake_package.h"

#include <algorithm>

#include "base/text.h"

namespace rockpack {
namespace {

// Three-valued logic. With the values in this order, "and" is std::min and "or" is std::max.
enum class Truth { no, unknown, yes };

Truth opposite(Truth truth) { return static_cast<Truth>(2 - static_cast<int>(truth)); }

struct Command {
  std::string name;  // In lower case.
  std::vector<std::string> words;
};

// Quotes are dropped, so a quoted argument may become several words.
std::vector<Command> read_commands(const std::string& text) {
  std::vector<Command> commands;
  std::string name;
  std::string arguments;
  int depth = 0;
  bool is_quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') {
      ++at;
    } else if (c == '"') {
      is_quoted = !is_quoted;
    } else if (is_quoted) {
      arguments += c;
    } else if (c == '#') {
      at = std::min(text.find(text.compare(at, 3, "#[[") == 0 ? "]]" : "\n", at), text.size());
      name.clear();
      arguments += ' ';
    } else if (c == '(' && depth++ == 0) {
      const std::vector<std::string> before = split(name, " \t\r\n]");
      commands.push_back({before.empty() ? "" : to_lower(before.back())});
      name.clear();
      arguments.clear();
    } else if (c == ')' && depth > 0 && --depth == 0) {
      commands.back().words = split(arguments, " \t\r\n");
    } else {
      (depth > 0 ? arguments : name) += c;
    }
  }
  return commands;
}

Truth evaluate(const std::vector<std::string>& words) {
  const bool is_negated = !words.empty() && words.front() == "NOT";
  if (words.size() != (is_negated ? 2 : 1)) return Truth::unknown;
  const std::string word = to_lower(words.back());
  Truth truth = Truth::unknown;
  if (matches_any_glob({"1", "on", "yes", "true", "y", "unix"}, word)) truth = Truth::yes;
  if (matches_any_glob({"0", "off", "no", "false", "n", "win32", "msvc", "apple"}, word)) truth = Truth::no;
  return is_negated ? opposite(truth) : truth;
}

// An if block, or the body of a macro or function, which runs only if something calls it.
struct Block {
  Truth runs = Truth::yes;
  Truth earlier_branch_ran = Truth::no;
};

}  // namespace

std::string cmake_package_of(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  for (const std::string_view ending : {"-config.cmake", "Config.cmake"})
    if (name.ends_with(ending)) return to_lower(name.substr(0, name.size() - ending.size()));
  return "";
}

std::vector<CMakeDependency> cmake_dependencies_of(const std::string& path, const Content& content) {
  std::vector<CMakeDependency> dependencies;
  if (!path.ends_with(".cmake") || path.substr(path.rfind('/') + 1).starts_with("Find")) return dependencies;
  std::vector<Block> blocks(1);
  for (const auto& [name, words] : read_commands(content.text())) {
    if (name == "if") {
      blocks.push_back({evaluate(words)});
    } else if (name == "macro" || name == "function") {
      blocks.push_back({Truth::unknown});
    } else if ((name == "elseif" || name == "else") && blocks.size() > 1) {
      Block& block = blocks.back();
      block.earlier_branch_ran = std::max(block.earlier_branch_ran, block.runs);
      block.runs =
          std::min(opposite(block.earlier_branch_ran), name == "else" ? Truth::yes : evaluate(words));
    } else if ((name == "endif" || name == "endmacro" || name == "endfunction") && blocks.size() > 1) {
      blocks.pop_back();
    } else if (name == "find_dependency" && !words.empty() && words.front().find('$') == std::string::npos) {
      const Truth runs = std::ranges::min(blocks, {}, &Block::runs).runs;
      if (runs != Truth::no) dependencies.push_back({words.front(), runs == Truth::yes});
    }
  }
  return dependencies;
}

}  // namespace rockpack
