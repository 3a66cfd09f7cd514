#include "core/check/subject.h"

#include "base/lists.h"
#include "base/text.h"
#include "core/environment/dependencies.h"
#include "core/rocm/splitting.h"
#include "formats/conda_spec.h"

namespace rockpack {
namespace {

// Conda's libgcc package also brings these libraries, which no platform promises. For a package that needs
// one, libgcc has to be looked up like any other requirement.
bool needs_gcc_extras(const PackageFile& file) {
  return file.elf && std::ranges::any_of(file.elf->needed, [](const std::string& name) {
           return matches_any_glob({"libquadmath.so*", "libitm.so*", "libgomp.so*"}, name);
         });
}

}  // namespace

std::vector<const Package*> Subject::packages() const {
  std::vector<const Package*> all = {package};
  append(all, siblings);
  return all;
}

bool Subject::lacks_device_packages() const {
  return gpus.empty() && (!split_build_of(*package).empty() || has_code_file(*package));
}

std::vector<Requirement> Subject::requirements() const {
  std::vector<Requirement> required = direct_requirements(packages());
  for (const Dependency& provider : providers)
    if (provider.kind != Dependency::Kind::sibling) required.push_back({.name = provider.name});
  return required;
}

DependencyFiles find_dependency_files(const Subject& subject, Environment& environment) {
  std::vector<Requirement> wanted = subject.requirements();
  if (wanted.empty()) return {};
  SearchPath search = subject.found_in;
  const SearchPath usual = environment.search_path(subject.package->python, subject.rocm);
  append(search.site_packages, usual.site_packages);
  append(search.conda_prefixes, usual.conda_prefixes);
  search.python = usual.python;
  // These packages, like the interpreter, hold only what the checks allow in any case: the Python API and the
  // platform's libraries. So it does not matter whether they are installed here.
  std::vector<std::string> allowed{"libstdcxx", "libstdcxx-ng", "libzlib"};
  if (std::ranges::none_of(subject.package->files, needs_gcc_extras))
    append(allowed, {"libgcc", "libgcc-ng"});
  const auto adds_nothing = [&](const std::string& name) {
    return is_interpreter_package(name) || matches_any_glob(allowed, name);
  };
  std::erase_if(wanted, [&](const Requirement& requirement) { return adds_nothing(requirement.name); });
  const InstalledDependencies installed =
      find_dependencies(wanted, subject.packages(), subject.package->dependencies, search, environment);

  DependencyFiles found{.search_path = search, .absent = installed.absent};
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
