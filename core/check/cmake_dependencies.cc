// The `cmake dependencies` check, for packages that hold ROCm's components. find_package() fails on a package
// whose own find_dependency() calls cannot be met.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/check/finding_list.h"
#include "core/rocm/layout.h"
#include "formats/cmake_package.h"

namespace rockpack {
namespace {

// The ROCm component that ships the CMake package `name`, or "". If several do, the one that is named after
// it is preferred, since it is the smallest.
std::string component_with(const std::string& name, const Rules& rules) {
  std::string found;
  for (const ComponentRule& rule : rules.components) {
    const auto is_its_folder = [&](const std::string& path) {
      return path.find("cmake/") != std::string::npos &&
             matches_glob(to_lower(fs::path(path).filename().string()), name);
    };
    if (std::ranges::any_of(rule.devel, is_its_folder) && (found.empty() || rule.name == name))
      found = rule.name;
  }
  return found;
}

}  // namespace

std::string check_cmake_dependencies(const SimulatedInstall& install, FindingList& findings) {
  if (install.subject.role == Role::application) return "it holds no components";
  std::set<std::string> installed;
  for (const auto& [path, file] : install.files.all()) installed.insert(cmake_package_of(path));

  std::set<std::string> seen;
  for (const PackageFile& file : install.package.files) {
    for (const CMakeDependency& dependency : cmake_dependencies_of(file.install_path, file.content)) {
      const std::string name = to_lower(dependency.name);
      if (matches_any_glob(rocm_layout().cmake_modules, name) || !dependency.is_certain ||
          !seen.insert(name).second || installed.contains(name))
        continue;
      std::string message =
          fmt::format("{}: {} needs the CMake package {}, which nothing that it requires has",
                      install.package_name(), install.shown_path(file), dependency.name);
      if (const std::string component = component_with(name, install.rules); !component.empty()) {
        findings.error_unless_supplied(
            install.could_install(file.install_path), std::move(message),
            {"find_package() would fail, or take the system's"},
            fmt::format("add {}-devel to the `components:` of this package or of another", component));
      } else {
        findings.warning(std::move(message), {}, "add it with `files:`, or its users have to install it");
      }
    }
  }
  return fmt::format("{} looked for", seen.size());
}

}  // namespace rockpack
