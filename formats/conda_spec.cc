#include "formats/conda_spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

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

// PEP 440 ignores a local part such as +rocm6.2 when it compares with a bound. conda sorts such a version
// below the plain one, and micromamba sorts it above. So a bound is written with one of these endings, which
// puts it just below, or just above, the plain version and all of its local variants.
constexpr std::string_view just_below = ".0a0";
constexpr std::string_view just_above = ".post0";

// Spells a bound with one of those endings. A final release is padded to three numbers first, which keeps
// 2.6.0rc1 below a bound on 2.6, and 2.6.0.1 above it.
std::string bound(Version version, std::string_view ending) {
  if (!version.is_prerelease() && !version.post && version.release.size() < 3) version.release.resize(3);
  return to_conda_version(version) + std::string(ending);
}

// In PEP 440, "<2.6" also rules out 2.6rc1 and 2.6.0rc1. Conda sorts 2.6dev0 before both.
std::string below(Version version) {
  if (version.is_prerelease() || version.post) return "<" + bound(version, just_below);
  while (version.release.size() > 1 && version.release.back() == 0) version.release.pop_back();
  version.dev = 0;
  return "<" + to_conda_version(version);
}

// Whether it is a "!=" of one version with all of its local variants. conda has no single clause for that, so
// to_conda_limit writes the ranges on either side of it as alternatives.
bool is_gap(const Specifier& specifier) {
  return specifier.comparison == "!=" && specifier.version.find_first_of("*+") == std::string::npos;
}

std::string to_conda_clause(const Specifier& specifier) {
  const auto& [comparison, text] = specifier;
  if (text.ends_with(".*")) return (comparison == "!=" ? comparison : "") + text;
  Version version = parse_version(text);
  if (comparison == "===" || !version.local.empty())
    return (comparison == "!=" ? comparison : "==") + to_conda_version(version);
  std::string from = ">=" + bound(version, just_below);
  std::string up_to = "<" + bound(version, just_above);
  if (comparison == "==") return from + "," + up_to;
  if (comparison == "<") return below(version);
  if (comparison == "<=") return up_to;
  if (comparison == ">") return ">=" + bound(version, just_above);
  if (comparison == ">=") return from;
  // What is left is "~=", which allows only the last number to grow.
  version.release.pop_back();
  return fmt::format("{},{}.*", from, to_string(Version{.epoch = version.epoch, .release = version.release}));
}

// Turns the alternatives that to_conda_limit writes for "!=" back into "!=" clauses. Any other constraint
// with alternatives is returned as it is.
std::string without_gaps(const std::string& limit) {
  const std::vector<std::string> ranges = split(limit, "|");
  if (ranges.size() < 2) return limit;
  std::string clauses = ranges[0].substr(0, ranges[0].rfind('<'));
  for (size_t i = 0; i + 1 < ranges.size(); ++i) {
    if (!ranges[i].ends_with(just_below)) return limit;
    const std::string end = ranges[i].substr(ranges[i].rfind('<') + 1);
    const std::string version = end.substr(0, end.size() - just_below.size());
    if (ranges[i + 1].find(fmt::format(">={}{}", version, just_above)) == std::string::npos) return limit;
    clauses += fmt::format("!={},", version);
  }
  return clauses;
}

// Translates one conda clause to PEP 440, and undoes the endings that bound() adds. In conda a bare version
// is exact, while "=1.2" and "1.2*" both mean "1.2.*".
std::string to_pep440(std::string clause) {
  if (matches_glob(fmt::format("[<>]*{}", just_below), clause) &&
      (std::ranges::count(clause, '.') > 2 ||
       !try_parse_version(clause.substr(clause.find_first_not_of("<>=")))))
    clause.resize(clause.size() - just_below.size());
  if (matches_glob(fmt::format("[<>]*{}", just_above), clause)) {
    clause.resize(clause.size() - just_above.size());
    clause = (clause.starts_with('<') ? "<=" : ">") + clause.substr(clause.find_first_not_of("<>="));
  }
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

std::string to_conda_limit(const std::vector<Specifier>& specifiers) {
  std::vector<std::string> clauses;
  std::set<Version> gaps;
  for (const Specifier& specifier : specifiers) {
    if (is_gap(specifier)) {
      gaps.insert(parse_version(specifier.version));
    } else {
      clauses.push_back(to_conda_clause(specifier));
    }
  }
  // conda reads parentheses in a spec as something other than grouping, so each alternative repeats the other
  // clauses. micromamba evaluates "," and "|" from left to right with no precedence, so each alternative
  // after the first begins with its own lower bound.
  std::vector<std::string> range = clauses;
  std::string limit;
  for (const Version& gap : gaps) {
    range.push_back("<" + bound(gap, just_below));
    limit += join(range, ",") + "|";
    range = clauses;
    range.insert(range.begin(), ">=" + bound(gap, just_above));
  }
  return limit + join(range, ",");
}

Requirement parse_conda_spec(const std::string& spec) {
  const SpecParts parts = split_spec(spec);
  std::vector<std::string> clauses = split(without_gaps(parts.version), ",");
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
