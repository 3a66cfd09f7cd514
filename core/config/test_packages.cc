#include "core/config/test_packages.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/glob.h"
#include "base/lists.h"
#include "base/text.h"
#include "formats/wheel_file.h"

namespace rockpack {
namespace {

bool fits(const std::string& glob, const std::string& name) {
  return matches_glob(normalize_project_name(glob), normalize_project_name(name));
}

}  // namespace

std::vector<std::string> names_of(const PackageConfig& package) {
  if (!package.name.empty()) return {package.name};
  std::vector<fs::path> wheels = expand_glob(package.wheel);
  // A job that only verifies does not have the input wheels, but their glob usually starts with the name.
  if (wheels.empty()) wheels.push_back(package.wheel);
  std::vector<std::string> names;
  for (const fs::path& wheel : wheels) {
    const std::string file = wheel.filename();
    if (const std::string name = file.substr(0, file.find('-')); !is_glob(name)) names.push_back(name);
  }
  return names;
}

bool is_archive_of(const std::string& file, const std::string& name) { return fits(name + "-[0-9]*", file); }

bool names_package(const TestConfig& test, const std::string& name) {
  return std::ranges::any_of(test.packages, [&](const std::string& glob) { return fits(glob, name); });
}

std::vector<Diagnostic> find_idle_tests(const Config& config, std::vector<std::string> names) {
  for (const PackageConfig& package : config.packages) append(names, names_of(package));
  const std::set<std::string> distinct(names.begin(), names.end());
  names.assign(distinct.begin(), distinct.end());
  std::vector<Diagnostic> warnings;
  for (const TestConfig& test : config.verify.tests) {
    for (const std::string& glob : test.packages) {
      if (names.empty() ||
          std::ranges::any_of(names, [&](const std::string& name) { return fits(glob, name); }))
        continue;
      const std::string nearest = nearest_spelling(glob, names);
      warnings.push_back(
          {.message = fmt::format("the test '{}' is for '{}', which matches no package", test.name, glob),
           .help = nearest.empty() ? "the packages are " + join(first_few(names, 8), ", ")
                                   : "did you mean " + nearest + "?",
           .severity = Severity::warning});
    }
  }
  return warnings;
}

}  // namespace rockpack
