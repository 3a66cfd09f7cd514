#include "plugins/conda/python_target.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "plugins/conda/match_spec.h"

namespace rockpack::conda {
namespace {

// Assumed where nothing names a version: the first that conda-forge has in all the forms that we ask for.
constexpr int oldest_usual_minor = 9;
constexpr int newest_conceivable_minor = 99;

// 11 for cp311 and py311, 0 for py3, and none for other interpreters.
std::optional<int> minor_of(std::string_view tag) {
  if (!tag.starts_with("cp3") && !tag.starts_with("py3")) return std::nullopt;
  int minor = 0;
  std::from_chars(tag.begin() + 3, tag.end(), minor);
  return minor;
}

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
  std::map<int, std::string> tags;
  for (const std::string& tag : wheel.python_tags) {
    if (const auto minor = minor_of(tag)) tags.emplace(*minor, tag);
  }
  if (tags.empty()) {
    throw Error(
        {.message = fmt::format("a wheel for {} cannot become a conda package", join(wheel.python_tags, ".")),
         .help = "build it for CPython 3, or leave conda out of its formats"});
  }
  const auto& [minor, tag] = *tags.begin();
  const auto has_abi = [&](const std::string& abi) { return std::ranges::count(wheel.abi_tags, abi) > 0; };
  PythonTarget target{.minor = minor, .abi3 = has_abi("abi3"), .free_threaded = has_abi(tag + "t")};
  target.fixed = !target.abi3 && tag.starts_with("cp") && minor > 0 && (tags.size() == 1 || !has_abi("none"));
  target.label = minor == 0 ? "py" : fmt::format("py3{}", minor);
  if (target.fixed) {
    if (target.free_threaded) target.label += "t";
    return target;
  }
  if (target.abi3 || minor > 0) target.label += target.abi3 ? "abi3" : "up";
  target.minor =
      oldest_allowed(minor == 0 && requires_python.empty() ? oldest_usual_minor : minor, requires_python);
  return target;
}

Strings python_depends(const PythonTarget& target, const std::string& requires_python) {
  if (target.fixed) {
    return {fmt::format("python >=3.{},<3.{}.0a0", target.minor, target.minor + 1),
            fmt::format("python_abi 3.{0}.* *_cp3{0}{1}", target.minor, target.free_threaded ? "t" : "")};
  }
  std::vector<Specifier> specifiers{{">=", target.version()}};
  for (const Specifier& specifier : parse_specifiers(requires_python)) {
    const bool is_implied =
        specifier.comparison == ">=" && parse_version(specifier.version) <= parse_version(target.version());
    if (!is_implied) specifiers.push_back(specifier);
  }
  Strings depends{to_spec("python", specifiers)};
  // Free-threaded builds and PyPy cannot load abi3 modules.
  if (target.abi3) depends.emplace_back("python-gil");
  return depends;
}

std::string noarch_install_path(const std::string& archive_path, const std::string& site_packages) {
  const size_t slash = archive_path.find('/');
  if (archive_path.starts_with("site-packages/")) return site_packages + archive_path.substr(slash);
  if (archive_path.starts_with("python-scripts/")) return "bin" + archive_path.substr(slash);
  return archive_path;
}

}  // namespace rockpack::conda
