#include "plugins/conda/match_spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace rockpack::conda {
namespace {

// Names for the interpreter itself, which is no dependency that a channel of ours would hold.
constexpr std::array python_packages{"python", "python_abi", "python-gil", "cpython", "_python_abi3_support"};

std::string spelt_for_conda(const std::string& version) {
  return version.ends_with(".*") ? version : to_conda_version(parse_version(version));
}

std::string to_clause(const Specifier& specifier) {
  const std::string version = spelt_for_conda(specifier.version);
  if (specifier.comparison == "~=") {
    Version series = parse_version(specifier.version);
    series.release.pop_back();
    return fmt::format(">={},{}.*", version,
                       to_string(Version{.epoch = series.epoch, .release = series.release}));
  }
  if (!specifier.comparison.starts_with("==")) return specifier.comparison + version;
  return version.ends_with(".*") ? version : "==" + version;
}

// The major.minor from which the spec of that name starts, or "".
std::string floor_of(const Strings& depends, const std::string& name) {
  for (const std::string& spec : depends) {
    if (spec_name(spec) != name) continue;
    for (const std::string& clause : split(spec.substr(spec.find(name) + name.size()), " ,")) {
      const Strings numbers = split(clause, ">=.*");
      if (clause.find_first_of("<!") == std::string::npos && numbers.size() >= 2)
        return numbers[0] + "." + numbers[1].substr(0, numbers[1].find_first_not_of("0123456789"));
    }
  }
  return "";
}

std::string python_of(const Identity& identity) {
  if (identity.noarch != "python") {
    const std::string abi = floor_of(identity.depends, "python_abi");
    if (!abi.empty()) return abi;
    if (std::ranges::count(identity.depends, "python", spec_name) == 0) return "";
  }
  std::string floor = floor_of(identity.depends, "cpython");
  if (floor.empty()) floor = floor_of(identity.depends, "python");
  return floor.empty() ? "any" : ">=" + floor;
}

}  // namespace

std::string spec_name(const std::string& spec) {
  std::string_view name = trim(spec);
  if (const size_t channel = name.find("::"); channel != std::string_view::npos)
    name.remove_prefix(channel + 2);
  return to_lower(name.substr(0, name.find_first_of(" <>=!~[")));
}

std::string to_spec(const std::string& name, const std::vector<Specifier>& specifiers) {
  Strings clauses;
  for (const Specifier& specifier : specifiers) clauses.push_back(to_clause(specifier));
  return clauses.empty() ? name : name + " " + join(clauses, ",");
}

std::string exact_spec(const std::string& name, const std::string& version, const std::string& build) {
  return fmt::format("{} =={}{}{}", name, version, build.empty() ? "" : " ", build);
}

std::string compatible_spec(const std::string& name, const std::string& version) {
  const std::optional<Version> parsed = try_parse_version(version);
  if (!parsed) return exact_spec(name, version, "");
  Version next{.epoch = parsed->epoch, .release = parsed->release};
  next.release.resize(2);
  ++next.release.back();
  return fmt::format("{} >={},<{}.0dev0", name, version, to_string(next));
}

sdk::Package describe(const Identity& identity) {
  sdk::Package package{.name = identity.name,
                       .version = identity.version,
                       .platform = identity.subdir,
                       .glibc = floor_of(identity.depends, "__glibc"),
                       .python = python_of(identity),
                       .requirements = identity.depends,
                       .file = fmt::format("conda/{}/{}.conda", identity.subdir, identity.stem()),
                       .pin = exact_spec(identity.name, identity.version, identity.build)};
  for (const std::string& spec : identity.depends) {
    const std::string name = spec_name(spec);
    const bool is_virtual = name.starts_with("__");
    if (!is_virtual &&
        std::ranges::count(python_packages, name) + std::ranges::count(package.required_names, name) == 0)
      package.required_names.push_back(name);
  }
  return package;
}

}  // namespace rockpack::conda
