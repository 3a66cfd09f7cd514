#include "formats/conda_spec.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace rockpack {
namespace {

constexpr std::string_view comparison_letters = "<>=!~";

struct SpecParts {
  std::string name;
  std::string version;  // Without spaces.
  std::string build;
};

// The value of `key` in "[version='>=1,<2', build=x]", if it is there.
std::optional<std::string> bracket_value(std::string_view brackets, const std::string& key) {
  const size_t found = brackets.find(key + "=");
  if (found == std::string_view::npos) return std::nullopt;
  std::string_view value = trim(brackets.substr(found + key.size() + 1));
  const bool is_quoted = value.starts_with('\'') || value.starts_with('"');
  if (is_quoted) value.remove_prefix(1);
  return replace_all(value.substr(0, value.find_first_of(is_quoted ? "'\"" : ",]")), " ", "");
}

SpecParts split_spec(std::string_view spec) {
  const std::string_view brackets = spec.substr(std::min(spec.find('['), spec.size()));
  spec = trim(spec.substr(0, spec.size() - brackets.size()));
  if (const size_t channel = spec.rfind("::"); channel != std::string_view::npos)
    spec.remove_prefix(channel + 2);
  SpecParts parts{.name = to_lower(spec.substr(0, spec.find_first_of(" <>=!~")))};

  // A space ends the version, unless it follows a comparison or is next to a comma or a bar.
  for (const std::string& word : split(spec.substr(parts.name.size()), " ")) {
    const bool continues = parts.version.empty() || word.find_first_of(",|") == 0 ||
                           parts.version.find_last_of("<>=,|") == parts.version.size() - 1;
    (continues && parts.build.empty() ? parts.version : parts.build) += word;
  }
  // In "=1.2=build" the version is exact.
  if (matches_glob("=*[!<>=!~,|]=*", parts.version)) {
    const size_t equals = parts.version.rfind('=');
    parts.build = parts.version.substr(equals + 1);
    parts.version = "==" + replace_all(parts.version.substr(0, equals), "=", "");
  }
  parts.version = bracket_value(brackets, "version").value_or(parts.version);
  parts.build = bracket_value(brackets, "build").value_or(parts.build);
  return parts;
}

// One clause in PEP 440's spelling. A bare version is exact, while "=1.2" and "1.2*" mean "1.2.*".
std::string to_pep440(const std::string& clause) {
  const std::string comparison = clause.substr(0, clause.find_first_not_of(comparison_letters));
  const std::string version =
      clause.substr(comparison.size(), clause.find_last_not_of(".*") + 1 - comparison.size());
  if (version.empty()) return "";
  const std::string wildcard = comparison == "=" || clause.ends_with('*') ? ".*" : "";
  if (comparison.empty() || comparison == "=" || comparison == "==") return "==" + version + wildcard;
  return comparison + version + (comparison == "!=" ? wildcard : "");
}

}  // namespace

std::string conda_spec_name(const std::string& spec) { return split_spec(spec).name; }

std::string conda_spec_build(const std::string& spec) { return split_spec(spec).build; }

Requirement parse_conda_spec(const std::string& spec) {
  const SpecParts parts = split_spec(spec);
  std::vector<std::string> clauses = split(parts.version, ",");
  std::ranges::transform(clauses, clauses.begin(), to_pep440);
  try {
    return {.name = parts.name, .specifiers = parse_specifiers(join(clauses, ","))};
  } catch (const Error&) {
    return {.name = parts.name, .specifiers = {{"===", parts.version}}};
  }
}

std::string conda_floor(const std::vector<std::string>& specs, const std::string& name) {
  for (const std::string& spec : specs) {
    const SpecParts parts = split_spec(spec);
    if (parts.name != name) continue;
    for (const std::string& clause : split(parts.version, ",|")) {
      const std::vector<std::string> numbers = split(clause, "~>=.*");
      if (clause.find_first_of("<!") == std::string::npos && numbers.size() >= 2)
        return numbers[0] + "." + numbers[1].substr(0, numbers[1].find_first_not_of("0123456789"));
    }
  }
  return "";
}

bool is_virtual_package(const std::string& name) { return name.starts_with("__"); }

bool is_interpreter_package(const std::string& name) {
  return matches_any_glob(
      {"python", "python?abi", "python-gil", "python-freethreading", "cpython", "?python?abi3?support"},
      name);
}

}  // namespace rockpack
