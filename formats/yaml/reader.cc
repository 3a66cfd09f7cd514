#include "formats/yaml/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.h"

namespace rockpack {
namespace {

constexpr size_t most_complaints = 100;

std::string describe(YamlNode::Kind kind) {
  // In the order of the enum.
  constexpr std::array names = {"nothing", "a single value", "a list", "`key: value` pairs"};
  return names.at(static_cast<size_t>(kind));
}

bool is_variable_name(std::string_view name) {
  return !name.empty() &&
         to_lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == name.npos;
}

// The key of this record under which a misplaced key would be valid, or "".
std::string parent_of_key(const std::string& key, const Shape& record) {
  for (const Shape& part : record.parts) {
    const Shape& inner = part.kind == Shape::Kind::record || part.parts.empty() ? part : part.parts[0];
    if (std::ranges::count(inner.parts, key, &Shape::key) > 0) return part.key;
  }
  return "";
}

std::string advise_on_key(const std::string& key, const Shape& record) {
  std::vector<std::string> known;
  for (const Shape& part : record.parts) known.push_back(part.key);
  if (const std::string nearest = nearest_spelling(key, known); !nearest.empty())
    return fmt::format("did you mean '{}'?", nearest);
  if (const std::string parent = parent_of_key(key, record); !parent.empty())
    return fmt::format("it belongs under '{}'", parent);
  return known.empty() ? "there are no keys here" : "the keys here are: " + join(known, ", ");
}

}  // namespace

void Reader::complain(const YamlNode& node, Diagnostic diagnostic) {
  const std::pair place(node.line, node.column);
  // An alias repeats its anchor's mistakes.
  const auto is_same = [&](const Complaint& earlier) {
    return earlier.place == place && earlier.diagnostic.message == diagnostic.message;
  };
  if (complaints_.size() >= most_complaints || std::ranges::any_of(complaints_, is_same)) return;
  complaints_.push_back({place, file_.locate(std::move(diagnostic), node)});
}

void Reader::finish() {
  std::ranges::stable_sort(complaints_, {}, &Complaint::place);
  Diagnostics diagnostics;
  for (const Complaint& complaint : complaints_) diagnostics.error(complaint.diagnostic);
  diagnostics.throw_if_errors(ExitCode::usage);
}

bool Reader::expect(const YamlNode& node, YamlNode::Kind kind) {
  if (node.kind == kind || (node.kind == YamlNode::Kind::null && kind == YamlNode::Kind::mapping))
    return true;
  Diagnostic diagnostic{.message =
                            fmt::format("expected {}, and found {}", describe(kind), describe(node.kind))};
  if (node.kind == YamlNode::Kind::mapping) diagnostic.help = "quote a value that holds a colon and a space";
  if (node.text.find(':') != std::string::npos) diagnostic.help = "put a space after a key's colon";
  complain(node, diagnostic);
  return false;
}

void Reader::check_keys(const YamlNode& node, const Shape& record) {
  std::vector<std::string> unknown;
  for (const YamlNode& key : node.keys) {
    if (std::ranges::count(record.parts, key.text, &Shape::key) > 0) continue;
    if (&node == &file_.root() && key.text.starts_with(anchor_key_prefix)) continue;
    unknown.push_back(key.text);
    complain(key,
             {.message = fmt::format("unknown key '{}'", key.text), .help = advise_on_key(key.text, record)});
  }
  for (const Shape& part : record.parts) {
    if (!part.required) continue;
    const YamlNode* value = node.find(part.key);
    const bool missing = !value || (value->kind == YamlNode::Kind::null && part.kind == Shape::Kind::list);
    // If the key was only misspelled, that has been reported above.
    if (missing && nearest_spelling(part.key, unknown).empty())
      complain(node,
               {.message = fmt::format("'{}' is missing", part.key), .notes = {part.key + ": " + part.help}});
  }
}

void Reader::attempt(const YamlNode& node, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    for (const Diagnostic& diagnostic : error.diagnostics()) complain(node, diagnostic);
  }
}

void Reader::read_text(const YamlNode& node, const std::function<void(const std::string&)>& convert) {
  if (!expect(node, YamlNode::Kind::scalar)) return;
  attempt(node, [&] {
    const std::string text = substitute(node.text);
    if (!keeps_unset_variables || text.find("${") == std::string::npos) convert(text);
  });
}

std::string Reader::substitute(std::string_view text) const {
  std::string result;
  for (size_t start = 0; (start = text.find("${")) != text.npos;) {
    result += text.substr(0, start);
    if (start > 0 && text[start - 1] == '$') {
      result += '{';
      text.remove_prefix(start + 2);
      continue;
    }
    const size_t end = text.find('}', start);
    const std::string name(text.substr(start + 2, end - start - 2));
    if (end == text.npos || !is_variable_name(name)) {
      throw Error(
          Diagnostic{.message = fmt::format("'{}' is not a variable", text.substr(start, end - start + 1)),
                     .help = "${NAME} is the only substitution; write $${ for a literal ${"});
    }
    const char* value = std::getenv(name.c_str());
    if (!value && !keeps_unset_variables) {
      throw Error(Diagnostic{.message = fmt::format("the environment variable {} is not set", name),
                             .help = fmt::format("export {}, or write $${{ for a literal ${{", name)});
    }
    if (value) taken_[name] = value;
    result += value ? value : "${" + name + "}";
    text.remove_prefix(end + 1);
    if (result.size() > most_config_bytes)
      throw Error("this value expands to more than " + format_size(most_config_bytes));
  }
  return result.append(text);
}

std::map<std::string, std::string> Reader::variables_in(const YamlNode& node) const {
  std::map<std::string, std::string> variables;
  for (const auto& [name, value] : taken_)
    if (node.text.find("${" + name + "}") != std::string::npos) variables[name] = value;
  for (const YamlNode& item : node.items) variables.merge(variables_in(item));
  return variables;
}

fs::path Reader::resolve(const std::string& path) const {
  if (path.empty()) throw Error("this path is empty");
  if (path.starts_with("~/"))
    throw Error(Diagnostic{.message = "only a shell expands ~", .help = "write ${HOME} in its place"});
  const fs::path joined = folder_ / path;
  // After a symlink, `..` leads to the parent of its target. So a path with `..` cannot be simplified as
  // text, and is left for the kernel to resolve.
  return std::ranges::count(joined, "..") > 0 ? joined : joined.lexically_normal();
}

}  // namespace rockpack
