#include "formats/requirement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "formats/wheel_file.h"

namespace rockpack {
namespace {

constexpr int deepest_marker = 100;

std::string_view take_name(std::string_view& text) {
  const auto* end = std::ranges::find_if_not(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  });
  const std::string_view name = text.substr(0, end - text.begin());
  text = trim(text.substr(name.size()));
  return name;
}

std::map<std::string, std::string> variables_of(const MarkerEnvironment& environment) {
  std::vector<std::string> numbers = split(environment.python_version, ".");
  numbers.resize(3, "0");
  return {{"os_name", "posix"},
          {"sys_platform", "linux"},
          {"platform_system", "Linux"},
          {"platform_machine", environment.machine},
          {"platform_release", ""},
          {"platform_version", ""},
          {"platform_python_implementation", "CPython"},
          {"python_implementation", "CPython"},
          {"implementation_name", "cpython"},
          {"implementation_version", join(numbers, ".")},
          {"python_full_version", join(numbers, ".")},
          {"python_version", numbers[0] + "." + numbers[1]}};
}

// A recursive-descent parser that evaluates a marker as it goes. `and` and `or` do not short-circuit, so a
// syntax error is found wherever it is.
class MarkerEvaluator {
 public:
  MarkerEvaluator(std::string_view marker, const MarkerEnvironment& environment, const std::string& extra)
      : marker_(marker), rest_(trim(marker)), variables_(variables_of(environment)) {
    variables_["extra"] = extra;
  }

  bool evaluate() {
    const bool result = any_of(0);
    if (!rest_.empty()) fail("'and' or 'or'");
    return result;
  }

 private:
  struct Operand {
    std::string value;
    std::string variable;  // Empty for quoted text.
  };

  [[noreturn]] void fail(std::string_view expected) const {
    throw Error(fmt::format("the marker '{}' is malformed: expected {} at '{}'", marker_, expected, rest_));
  }

  bool take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_ = trim(rest_.substr(token.size()));
    return true;
  }

  bool any_of(int depth) {
    bool result = all_of(depth);
    while (take("or")) result = all_of(depth) || result;
    return result;
  }

  bool all_of(int depth) {
    bool result = term(depth);
    while (take("and")) result = term(depth) && result;
    return result;
  }

  bool term(int depth) {
    if (!take("(")) return comparison();
    if (depth == deepest_marker) fail("fewer parentheses");
    const bool result = any_of(depth + 1);
    if (!take(")")) fail("')'");
    return result;
  }

  Operand operand() {
    if (rest_.find_first_of("'\"") == 0) {
      const size_t end = rest_.find(rest_.front(), 1);
      if (end == std::string_view::npos) fail("a closing quote");
      Operand text{.value = std::string(rest_.substr(1, end - 1))};
      rest_ = trim(rest_.substr(end + 1));
      return text;
    }
    std::string_view after = rest_;
    // Old metadata writes sys.platform and the like.
    const auto variable = variables_.find(replace_all(take_name(after), ".", "_"));
    if (variable == variables_.end()) fail("quoted text or a variable such as python_version");
    rest_ = after;
    return {variable->second, variable->first};
  }

  std::string comparison_operator() {
    for (const char* each : {"===", "==", "!=", "~=", "<=", ">=", "<", ">", "in"}) {
      if (take(each)) return each;
    }
    if (!take("not") || !take("in")) fail("a comparison");
    return "not in";
  }

  bool comparison() {
    Operand left = operand();
    const std::string operation = comparison_operator();
    Operand right = operand();
    if (left.variable == "extra" || right.variable == "extra") {
      left.value = normalize_project_name(left.value);
      right.value = normalize_project_name(right.value);
    }
    if (operation.ends_with("in"))
      return (right.value.find(left.value) != std::string::npos) == (operation == "in");
    const auto version = try_parse_version(left.value);
    if (version && try_parse_version(replace_all(right.value, ".*", "")))
      return satisfies(*version, parse_specifiers(operation + right.value));
    if (operation == "!=") return left.value != right.value;
    // Text that is not a version cannot be ordered.
    return operation.ends_with('=') && left.value == right.value;
  }

  std::string_view marker_;
  std::string_view rest_;
  std::map<std::string, std::string> variables_;
};

Requirement parse_parts(std::string_view text) {
  Requirement requirement{.name = std::string(take_name(text))};
  if (requirement.name.empty() || std::isalnum(requirement.name.front()) == 0)
    throw Error("it starts with no name");
  if (text.starts_with('[')) {
    const size_t end = text.find(']');
    if (end == std::string_view::npos) throw Error("its '[' is not closed");
    requirement.extras = split(text.substr(1, end - 1), ", \t");
    text = trim(text.substr(end + 1));
  }
  if (text.starts_with('@')) {
    // A URL may hold a semicolon, so only white space ends it.
    text = trim(text.substr(1));
    requirement.url = text.substr(0, text.find_first_of(" \t"));
    text = trim(text.substr(requirement.url.size()));
    if (requirement.url.empty() || (!text.empty() && !text.starts_with(';')))
      throw Error("one URL must follow '@'");
  }
  const size_t semicolon = text.find(';');
  std::string_view versions = trim(text.substr(0, semicolon));
  if (versions.starts_with('(') && versions.ends_with(')'))
    versions = versions.substr(1, versions.size() - 2);
  requirement.specifiers = parse_specifiers(versions);
  if (semicolon != std::string_view::npos) {
    requirement.marker = trim(text.substr(semicolon + 1));
    // The result is not needed. Evaluating the marker checks its syntax.
    MarkerEvaluator(requirement.marker, {}, "").evaluate();
  }
  return requirement;
}

}  // namespace

Requirement parse_requirement(std::string_view text) {
  try {
    return parse_parts(trim(text));
  } catch (const Error& error) {
    throw Error(
        fmt::format("the requirement '{}' is malformed: {}", text, error.diagnostics().front().message));
  }
}

std::string to_string(const Requirement& requirement) {
  std::string text = requirement.name;
  if (!requirement.extras.empty()) text += "[" + join(requirement.extras, ",") + "]";
  text += requirement.url.empty() ? to_string(requirement.specifiers) : " @ " + requirement.url;
  if (!requirement.marker.empty()) text += (requirement.url.empty() ? "; " : " ; ") + requirement.marker;
  return text;
}

bool applies(const Requirement& requirement, const MarkerEnvironment& environment) {
  const auto holds_with = [&](const std::string& extra) {
    return MarkerEvaluator(requirement.marker, environment, extra).evaluate();
  };
  return requirement.marker.empty() || holds_with("") || std::ranges::any_of(environment.extras, holds_with);
}

bool refuses(const Requirement& requirement, const std::string& project, const Version& version,
             const MarkerEnvironment& environment) {
  if (!is_same_project(requirement.name, project) || !applies(requirement, environment)) return false;
  const std::string file = percent_decode(requirement.url.substr(0, requirement.url.find('#')));
  const std::vector<std::string> parts = split(file.substr(file.rfind('/') + 1), "-");
  const std::optional<Version> named =
      file.ends_with(".whl") && parts.size() > 1 ? try_parse_version(parts[1]) : std::nullopt;
  return named ? *named != version : !satisfies(version, requirement.specifiers);
}

}  // namespace rockpack
