#include "core/environment/dependencies.h"

#include "base/lists.h"
#include "core/environment/machine.h"
#include "formats/conda_spec.h"

namespace rockpack {
namespace {

// Only Python's requirements have extras.
std::vector<Requirement> python_requirements(const Package& package) {
  std::vector<Requirement> requirements;
  if (package.dependencies != DependencyKind::python) return requirements;
  for (const std::string& text : package.requirements) requirements.push_back(parse_requirement(text));
  return requirements;
}

}  // namespace

MarkerEnvironment markers_for(std::optional<PythonVersion> python, const fs::path& site_packages) {
  MarkerEnvironment markers{.machine = this_platform().architecture};
  if (!python) python = python_in_path(site_packages.native());
  if (python) markers.python_version = python->number();
  return markers;
}

std::vector<Requirement> direct_requirements(const std::vector<const Package*>& packages) {
  std::vector<Requirement> wanted;
  for (const Package* package : packages) {
    std::map<std::string, std::vector<Requirement>> stated;
    for (const Requirement& each : python_requirements(*package))
      stated[normalize_project_name(each.name)].push_back(each);
    const MarkerEnvironment markers = markers_for(std::nullopt, package->site_packages);
    for (const std::string& name : package->required_names) {
      Requirement& requirement = wanted.emplace_back(Requirement{.name = name});
      for (const Requirement& each : stated[normalize_project_name(name)]) {
        if (!applies(each, markers)) continue;
        append(requirement.extras, each.extras);
        append(requirement.specifiers, each.specifiers);
      }
    }
  }
  return wanted;
}

InstalledDependencies find_dependencies(std::vector<Requirement> wanted,
                                        const std::vector<const Package*>& packages, DependencyKind kind,
                                        const SearchPath& search, Environment& environment) {
  std::map<std::string, const Package*> present;
  for (const Package* package : packages) present.emplace(normalize_project_name(package->name), package);

  InstalledDependencies dependencies;
  std::set<std::pair<std::string, std::string>> followed;  // A name and an extra; "" is the package itself.
  const auto follow = [&](const std::vector<Requirement>& requirements, const fs::path& site_packages,
                          const std::string& extra) {
    MarkerEnvironment markers = markers_for(search.python, site_packages);
    if (!extra.empty()) markers.extras = {extra};
    for (const Requirement& requirement : requirements)
      if (applies(requirement, markers)) wanted.push_back(requirement);
  };
  const auto find = [&](const std::string& name) {
    const InstalledPackage* installed = environment.find(name, kind, search);
    return installed ? installed : environment.find(name, DependencyKind::python, search);
  };
  for (size_t next = 0; next < wanted.size(); ++next) {
    const Requirement requirement = std::move(wanted[next]);
    const std::string name = normalize_project_name(requirement.name);
    std::vector<std::string> extras{""};
    append(extras, requirement.extras);
    for (const std::string& extra : extras) {
      if (!followed.emplace(name, extra).second) continue;
      if (const auto package = present.find(name); package != present.end()) {
        if (!extra.empty())
          follow(python_requirements(*package->second), package->second->site_packages, extra);
      } else if (const InstalledPackage* installed = find(name)) {
        if (extra.empty()) dependencies.found.push_back(installed);
        follow(environment.contents(*installed).requirements, installed->root, extra);
      } else if (extra.empty() && !is_virtual_package(requirement.name) && !is_interpreter_package(name)) {
        dependencies.absent.push_back(requirement.name);
      }
    }
  }
  return dependencies;
}

}  // namespace rockpack
