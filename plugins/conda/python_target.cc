#include "plugins/conda/python_target.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/conda_spec.h"
#include "plugins/conda/match_spec.h"

namespace rockpack::conda {
namespace {

// The floor for a pure wheel that states none. It is the first version for which conda-forge has every
// package that rockpack may add as a dependency.
constexpr int oldest_usual_minor = 9;
constexpr int newest_conceivable_minor = 99;

// Returns the first minor version of Python 3, starting at `from`, that Requires-Python allows.
int oldest_allowed(int from, const std::string& requires_python) {
  const std::vector<Specifier> specifiers = parse_specifiers(requires_python);
  for (uint64_t minor = from; minor <= newest_conceivable_minor; ++minor) {
    if (satisfies({.release = {3, minor}}, specifiers) || satisfies({.release = {3, minor, 99}}, specifiers))
      return static_cast<int>(minor);
  }
  return from;
}

}  // namespace

PythonTarget python_target(const WheelName& wheel, const std::string& requires_python) {
  WheelName cpython = wheel;
  std::erase_if(cpython.python_tags,
                [](const std::string& tag) { return !matches_any_glob({"cp3*", "py3*"}, tag); });
  if (cpython.python_tags.empty()) {
    throw Error(
        {.message = fmt::format("a wheel for {} cannot become a conda package", join(wheel.python_tags, ".")),
         .help = "build it for CPython 3, or leave conda out of its formats"});
  }
  const PythonAbi abi = python_abi_of(cpython);
  const auto has_abi = [&](const std::string& tag) { return std::ranges::count(wheel.abi_tags, tag) > 0; };
  PythonTarget target{.version = {.minor = abi.minor},
                      .abi3 = has_abi("abi3"),
                      .abi3t = has_abi("abi3t"),
                      .label = abi.minor == 0 ? "py" : fmt::format("py3{}", abi.minor)};
  const bool is_stable = target.abi3 || target.abi3t;
  // A wheel with modules for each of several versions becomes a package for the oldest.
  target.fixed = abi.kind == PythonAbi::Kind::exact || (abi.minor > 0 && !is_stable && !has_abi("none"));
  if (target.fixed) {
    target.version.free_threaded =
        has_abi(PythonVersion{.minor = abi.minor, .free_threaded = true}.abi_tag());
    if (target.version.free_threaded) target.label += "t";
    return target;
  }
  if (target.abi3) target.label += "abi3";
  if (target.abi3t) target.label += "abi3t";
  if (!is_stable && abi.minor > 0) target.label += "up";
  const int from = abi.minor == 0 && requires_python.empty() ? oldest_usual_minor : abi.minor;
  target.version = {.minor = oldest_allowed(from, requires_python),
                    .free_threaded = target.abi3t && !target.abi3};
  return target;
}

Strings python_depends(const PythonTarget& target, const std::string& requires_python) {
  const std::string number = target.version.number();
  if (target.fixed) {
    return {fmt::format("python >={},<3.{}.0a0", number, target.version.minor + 1),
            fmt::format("python_abi {}.* *_{}", number, target.version.abi_tag())};
  }
  std::vector<Specifier> specifiers{{">=", number}};
  for (const Specifier& specifier : parse_specifiers(requires_python)) {
    const bool is_implied =
        specifier.comparison == ">=" && parse_version(specifier.version) <= parse_version(number);
    if (!is_implied) specifiers.push_back(specifier);
  }
  // to_spec widens a floor so that it admits local versions, which conda sorts first. No Python has a local
  // version, so the plain floor is put back.
  Strings depends{replace_all(to_spec("python", specifiers), ">=" + number + ".0.0a0", ">=" + number)};
  // The tag abi3 is for builds with the GIL, and abi3t for free-threaded ones (PEP 803).
  if (target.abi3 != target.abi3t) depends.emplace_back(target.abi3 ? "python-gil" : "python-freethreading");
  return depends;
}

std::string python_of(const Identity& identity) {
  const bool is_free_threaded = std::ranges::any_of(identity.depends, [](const std::string& spec) {
    const std::string name = conda_spec_name(spec);
    return name == "python-freethreading" ||
           (is_interpreter_package(name) && matches_glob("*cp3*t", conda_spec_build(spec)));
  });
  const std::string suffix = is_free_threaded ? "t" : "";
  if (identity.noarch != "python") {
    if (const std::string abi = conda_floor(identity.depends, "python_abi"); !abi.empty())
      return abi + suffix;
    if (std::ranges::count(identity.depends, "python", conda_spec_name) == 0) return "";
  }
  std::string floor = conda_floor(identity.depends, "cpython");
  if (floor.empty()) floor = conda_floor(identity.depends, "python");
  if (floor.empty()) return "any";
  // No dependency can say that both the GIL and the free-threaded build will do, so that is read from the
  // build string.
  return ">=" + floor + (!is_free_threaded && matches_glob("*abi3abi3t*", identity.build) ? "[t]" : suffix);
}

std::string noarch_install_path(const std::string& archive_path, const std::string& site_packages) {
  const size_t slash = archive_path.find('/');
  if (archive_path.starts_with("site-packages/")) return site_packages + archive_path.substr(slash);
  if (archive_path.starts_with("python-scripts/")) return "bin" + archive_path.substr(slash);
  return archive_path;
}

}  // namespace rockpack::conda
