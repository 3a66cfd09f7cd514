#include "formats/yaml/document.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>

#include "base/text.h"

namespace rockpack {
namespace {

using Kind = YamlNode::Kind;

YamlNode node_at(const YAML::Mark& mark, Kind kind = Kind::null) {
  return {.kind = kind, .line = std::max(mark.line, 0), .column = std::max(mark.column, 0)};
}

bool is_utf8(const std::string& text) {
  try {
    return std::filesystem::path(text).u32string().size() <= text.size();
  } catch (const std::filesystem::filesystem_error&) {
    return false;
  }
}

size_t weight_of(const YamlNode& node) {
  size_t weight = sizeof(YamlNode) + node.text.size();
  for (const YamlNode& key : node.keys) weight += weight_of(key);
  for (const YamlNode& item : node.items) weight += weight_of(item);
  return weight;
}

size_t depth_of(const YamlNode& node) {
  size_t depth = 0;
  for (const YamlNode& item : node.items) depth = std::max(depth, depth_of(item) + 1);
  return depth;
}

// Builds the tree from yaml-cpp's events, so that the limits are enforced while the file is being parsed.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const YamlFile& file) : file_(file) {}

  YamlNode take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override { document_ = node_at(mark); }
  void OnDocumentEnd() override { anchors_.clear(); }
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { finish(node_at(mark), anchor); }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    YamlNode node = node_at(mark, Kind::scalar);
    node.text = text;
    // "?" marks a plain scalar and "!" a quoted one.
    if (tag.size() > 1 && tag.starts_with('!'))
      refuse(node, "YAML tags have no meaning here", "quote the value");
    if (!is_utf8(text) || text.find('\0') != std::string::npos)
      refuse(node, "this is not UTF-8 text", "save the file as UTF-8");
    finish(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) refuse(node_at(mark), "this alias is inside its own anchor", "");
    check_depth(node_at(mark), depth_of(target->second));
    charge(node_at(mark), weight_of(target->second));
    finish(target->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(node_at(mark, Kind::sequence), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(node_at(mark, Kind::mapping), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  [[noreturn]] void refuse(const YamlNode& node, std::string message, std::string help) const {
    throw Error(file_.locate({.message = std::move(message), .help = std::move(help)}, node),
                ExitCode::usage);
  }

  void check_depth(const YamlNode& place, size_t more) const {
    if (open_.size() + more > deepest_config)
      refuse(place, fmt::format("the config is nested more than {} levels deep", deepest_config), "");
  }

  void charge(const YamlNode& place, size_t weight) {
    expanded_bytes_ += weight;
    if (expanded_bytes_ > most_expanded_config_bytes) {
      refuse(place, "the config expands to more than " + format_size(most_expanded_config_bytes),
             "use fewer values, or fewer aliases of aliases");
    }
  }

  void open(YamlNode node, YAML::anchor_t anchor) {
    check_depth(node, 1);
    open_.emplace_back(std::move(node), anchor);
  }

  void close() {
    auto [node, anchor] = std::move(open_.back());
    open_.pop_back();
    if (node.kind == Kind::mapping) node = with_merges_resolved(std::move(node));
    finish(std::move(node), anchor);
  }

  // A mapping's own keys beat those of `<<`, and an earlier source beats a later one.
  YamlNode with_merges_resolved(YamlNode given) const {
    YamlNode merged{.kind = Kind::mapping, .line = given.line, .column = given.column};
    std::set<std::string> seen;
    const auto add = [&](YamlNode& from, size_t i) {
      if (!seen.insert(from.keys[i].text).second) return false;
      merged.keys.push_back(std::move(from.keys[i]));
      merged.items.push_back(std::move(from.items[i]));
      return true;
    };
    std::vector<YamlNode> sources;
    for (size_t i = 0; i < given.keys.size(); ++i) {
      const YamlNode& key = given.keys[i];
      if (key.text != "<<") {
        if (!add(given, i)) refuse(key, fmt::format("'{}' is given twice", key.text), "keep one of the two");
      } else if (given.items[i].kind == Kind::sequence) {
        std::ranges::move(given.items[i].items, std::back_inserter(sources));
      } else {
        sources.push_back(std::move(given.items[i]));
      }
    }
    for (YamlNode& source : sources) {
      if (source.kind != Kind::mapping) refuse(source, "`<<` can only merge keys and their values", "");
      for (size_t i = 0; i < source.keys.size(); ++i) add(source, i);
    }
    return merged;
  }

  void finish(YamlNode node, YAML::anchor_t anchor) {
    charge(node, anchor == YAML::NullAnchor ? sizeof(YamlNode) + node.text.size() : weight_of(node));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) return finish_document(std::move(node));

    YamlNode& parent = open_.back().first;
    if (parent.kind == Kind::mapping && parent.keys.size() == parent.items.size()) {
      if (node.kind != Kind::scalar) refuse(node, "a key must be text", "quote it");
      parent.keys.push_back(std::move(node));
      return;
    }
    // The parser gives an empty value the position of whatever follows it. Its key's is better for messages.
    if (node.kind == Kind::null && !parent.keys.empty())
      node = {.line = parent.keys.back().line, .column = parent.keys.back().column};
    parent.items.push_back(std::move(node));
  }

  void finish_document(YamlNode node) {
    if (node.kind == Kind::null) {
      // On some stray characters the parser reports empty documents for ever, without moving past them.
      if (++empty_documents_ > deepest_config) refuse(document_, "this is not valid YAML", "");
    } else if (root_.kind != Kind::null) {
      refuse(document_, "a second YAML document starts here",
             "keep one, and indent its top-level keys alike");
    } else {
      root_ = std::move(node);
    }
  }

  const YamlFile& file_;
  YamlNode root_;
  YamlNode document_;
  std::vector<std::pair<YamlNode, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, YamlNode> anchors_;
  size_t expanded_bytes_ = 0;
  size_t empty_documents_ = 0;
};

}  // namespace

const YamlNode* YamlNode::find(std::string_view key) const {
  const auto found = std::ranges::find(keys, key, &YamlNode::text);
  return found == keys.end() ? nullptr : &items[found - keys.begin()];
}

YamlFile::YamlFile(std::string name, std::string text) : name_(std::move(name)), text_(std::move(text)) {
  if (text_.size() > most_config_bytes) {
    throw Error(
        fmt::format("{} is too large for a config: the limit is {}", name_, format_size(most_config_bytes)),
        ExitCode::usage);
  }
  // YAML also ends a line at a lone CR, which yaml-cpp does not recognize, so line endings are normalized
  // first. Text with NULs may be UTF-16, and is left for the parser to decode.
  if (text_.find('\0') == std::string::npos)
    text_ = replace_all(replace_all(text_, "\r\n", "\n"), "\r", "\n");
  std::istringstream stream(text_);
  TreeBuilder builder(*this);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) continue;
  } catch (const YAML::Exception& error) {
    throw Error(explain_syntax_error(error.msg, node_at(error.mark)), ExitCode::usage);
  }
  root_ = builder.take_root();
}

Diagnostic YamlFile::explain_syntax_error(const std::string& complaint, const YamlNode& place) const {
  const std::string_view line = line_at(place.line);
  const size_t tab = line.substr(0, line.find_first_not_of(" \t")).find('\t');
  if (tab != std::string_view::npos) {
    return locate(
        {.message = "this line is indented with a tab, which YAML forbids", .help = "indent with spaces"},
        {.line = place.line, .column = static_cast<int>(tab)});
  }
  std::string help = "check the indentation, the brackets and the quotes here and just above";
  if (line.find("${") != std::string_view::npos) help = "inside [ ] or { }, quote a value that holds ${VAR}";
  if (text_.find("\u00a0") != std::string::npos) help = "the file holds no-break spaces: use plain ones";
  if (line.starts_with("```")) help = "remove the Markdown fence";
  if (complaint.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR) || complaint == YAML::ErrorMsg::ALIAS_NOT_FOUND)
    help = "YAML takes a leading * for an alias: quote a pattern that starts with one";
  return locate({.message = "this is not valid YAML: " + complaint, .help = help}, place);
}

std::string_view YamlFile::line_at(int index) const {
  std::string_view rest = text_;
  if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
  for (; index > 0 && !rest.empty(); --index)
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  return rest.substr(0, rest.find_first_of("\r\n"));
}

Diagnostic YamlFile::locate(Diagnostic diagnostic, const YamlNode& node) const {
  constexpr size_t longest_line_shown = 300;
  const std::string line = replace_all(line_at(node.line), "\t", " ");
  const std::string before = line.substr(0, node.column);
  const size_t letters = std::ranges::count_if(before, [](char byte) { return (byte & 0xc0) != 0x80; });
  diagnostic.excerpt = fmt::format("  --> {}:{}:{}", name_, node.line + 1, letters + 1);
  if (!line.empty() && line.size() <= longest_line_shown && line.find('\0') == std::string::npos)
    diagnostic.excerpt += fmt::format("\n{:>5} | {}\n      | {:>{}}", node.line + 1, line, '^', letters + 1);
  return diagnostic;
}

}  // namespace rockpack
