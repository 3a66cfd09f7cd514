#include "core/check/dependencies.h"

#include "base/text.h"
#include "core/environment/dependencies.h"
#include "formats/conda_spec.h"

namespace rockpack {
namespace {

// These hold only what the checks allow in any case: the Python API and the platform's libraries.
bool adds_nothing(const std::string& name) {
  return is_interpreter_package(name) ||
         matches_any_glob({"libgcc", "libgcc-ng", "libstdcxx", "libstdcxx-ng", "libzlib"}, name);
}

}  // namespace

DependencyFiles find_dependency_files(const StaticSubject& subject, Environment& environment) {
  const std::vector<const Package*> packages = subject.packages();
  std::vector<Requirement> wanted = direct_requirements(packages);
  std::erase_if(wanted, [](const Requirement& requirement) { return adds_nothing(requirement.name); });
  const InstalledDependencies installed =
      find_dependencies(wanted, packages, subject.package->dependencies, subject.search_path, environment);

  DependencyFiles found{.absent = installed.absent};
  std::erase_if(found.absent, adds_nothing);
  for (const InstalledPackage* dependency : installed.found) {
    const fs::path folder = dependency->is_conda() ? "" : subject.package->site_packages;
    for (const std::string& path : environment.contents(*dependency).files)
      found.files.try_emplace((folder / path).lexically_normal(),
                              DependencyFile{dependency->identity.name, dependency->root / path});
  }
  return found;
}

}  // namespace rockpack
