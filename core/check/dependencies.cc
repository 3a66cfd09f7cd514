#include "core/check/dependencies.h"

#include "base/lists.h"
#include "base/text.h"
#include "core/environment/dependencies.h"
#include "formats/conda_spec.h"

namespace rockpack {
namespace {

// Conda's libgcc brings these too, and no platform promises them.
bool needs_gcc_extras(const PackageFile& file) {
  return file.elf && std::ranges::any_of(file.elf->needed, [](const std::string& name) {
           return matches_any_glob({"libquadmath.so*", "libitm.so*", "libgomp.so*"}, name);
         });
}

}  // namespace

DependencyFiles find_dependency_files(const StaticSubject& subject, Environment& environment) {
  const std::vector<const Package*> packages = subject.packages();
  // These hold only what the checks allow in any case: the Python API and the platform's libraries.
  std::vector<std::string> allowed{"libstdcxx", "libstdcxx-ng", "libzlib"};
  if (std::ranges::none_of(subject.package->files, needs_gcc_extras))
    append(allowed, {"libgcc", "libgcc-ng"});
  const auto adds_nothing = [&](const std::string& name) {
    return is_interpreter_package(name) || matches_any_glob(allowed, name);
  };
  std::vector<Requirement> wanted = direct_requirements(packages);
  std::erase_if(wanted, [&](const Requirement& requirement) { return adds_nothing(requirement.name); });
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
