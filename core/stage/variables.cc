#include "core/stage/variables.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "base/text.h"
#include "core/environment/machine.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "formats/python_source.h"
#include "rpath/sections.h"

namespace rockpack {
namespace {

// The loader and Python each load a name only once, so every setter needs a name of its own. If a package
// already has a setter of this name, rockpack built it before, and no second one is added.
std::string setter_name(const std::string& owner, const std::vector<PackageVariable>& variables) {
  std::string text = owner;
  for (const PackageVariable& variable : variables)
    text += '\0' + variable.name + '\0' + variable.value.value_or(fs::path(variable.path).filename());
  return setter_stem + to_hex(sha256(text)).substr(0, 8);
}

bool lies_in(const StagedFile& file, const PackageVariable& variable) {
  return !variable.value && file.area == variable.area &&
         (variable.path.empty() || (file.path + "/").starts_with(variable.path + "/"));
}

bool holds_list(const std::string& name) { return !form_of_variable(name).separator.empty(); }

// Returns the variable with its fixed value, or with the first of its paths that the package has. Returns
// nullopt if the package has none of them.
std::optional<PackageVariable> variable_for(const std::string& name, const VariableSetting& setting,
                                            const std::vector<Area>& areas, const StagedPackage& package) {
  if (setting.value) return PackageVariable{.name = name, .value = setting.value};
  for (const std::string& path : setting.paths) {
    for (const Area area : areas) {
      if (package.at_path(area, path) || package.has_folder(area, path))
        return PackageVariable{name, area, path};
    }
  }
  return std::nullopt;
}

void add_setter_library(const std::string& owner, const std::vector<PackageVariable>& variables,
                        const std::vector<FileId>& users, StagedPackage& package, const Rules& rules) {
  const std::string name = "lib" + setter_name(owner, variables) + ".so";
  if (package.libraries().contains(name)) return;
  // A path into site-packages names a Python version. So if a variable leads there, the setter has to lie in
  // site-packages itself.
  const bool is_in_site = std::ranges::count(variables, Area::site_packages, &PackageVariable::area) > 0;
  const FileId setter = package.add(
      {.area = is_in_site ? Area::site_packages : Area::bundled,
       .path = (is_in_site ? normalize_project_name(package.name(), '_') + ".libs/lib/" : "lib/") + name,
       .content = own_library("librockpack-environment.so", "`environment`"),
       .executable = true,
       .is_rocm = true,
       .reason = {Reason::Kind::environment,
                  users.size() == 1 ? std::optional(users.front()) : std::nullopt}});
  package.read_new_files(rules);
  for (const std::string& needed : package[setter].elf->needed) package[setter].uses.push_back({needed});
  for (const FileId user : users) package[user].uses.push_back({name, Provider::of(setter)});
  package.payload().variable_setters.push_back({setter, variables});
}

// The modules that Python runs first: those at the top, and the outermost packages.
std::vector<FileId> first_modules(const PackageGraph& graph, PackageId package) {
  std::vector<FileId> modules;
  std::set<fs::path> packages;
  for (const FileId id : graph[package].files) {
    const StagedFile& file = graph[id];
    if (file.area != Area::site_packages || !file.path.ends_with(".py")) continue;
    const fs::path folder = fs::path(file.path).parent_path();
    if (file.name() == "__init__.py") packages.insert(folder);
    if (file.link_target.empty() && (folder.empty() || file.name() == "__init__.py")) modules.push_back(id);
  }
  std::erase_if(modules, [&](FileId id) {
    fs::path above = fs::path(graph[id].path).parent_path().parent_path();
    while (!above.empty() && !packages.contains(above)) above = above.parent_path();
    return !above.empty();
  });
  return modules;
}

// os.environ is a copy that Python makes when it starts, so it does not show what the setter library sets
// later. This adds a Python module that sets the variables too, except those that hold lists. Returns whether
// the package has such a module.
bool add_setter_module(std::vector<PackageVariable> variables, StagedPackage& package) {
  std::erase_if(variables, [](const PackageVariable& each) { return holds_list(each.name); });
  const std::string name = "_" + setter_name(package.name(), variables);
  if (package.at_path(Area::site_packages, name + ".py")) return true;
  if (variables.empty() || !import_first(package.graph(), package.id(), name)) return false;
  const FileId setter =
      package.add({.area = Area::site_packages, .path = name + ".py", .reason = {Reason::Kind::environment}});
  package.payload().variable_setters.push_back({setter, variables});
  return true;
}

// Returns the package's programs and libraries, without the stubs and setters that rockpack made, which read
// no variables.
std::vector<FileId> native_files(const StagedPackage& package) {
  std::vector<FileId> files = package.files();
  std::erase_if(files, [&](FileId id) {
    const StagedFile& file = package[id];
    return !file.elf || !file.elf->is_dynamic() ||
           (file.source.empty() && file.reason.kind != Reason::Kind::input);
  });
  return files;
}

void add_rules_variables(FileId id, StagedPackage& package, const Rules& rules) {
  const StagedFile& library = package[id];
  std::vector<PackageVariable> variables;
  for (auto [name, setting] : rule_for_library(library.name(), rules).environment) {
    // The package's own setting overrides the rule's. If both were set, whichever setter ran last would win.
    // A variable that holds a list gets both values.
    if (package.config().environment.contains(name) && !holds_list(name)) continue;
    for (std::string& path : setting.paths) path = path_beside(library, path);
    if (const std::optional<PackageVariable> held = variable_for(name, setting, {library.area}, package))
      variables.push_back(*held);
  }
  if (!variables.empty()) set_variables_for(id, variables, package, rules);
}

void add_own_variables(StagedPackage& package, const Rules& rules, Diagnostics& diagnostics) {
  const std::vector<Area> areas = {Area::site_packages, Area::prefix, Area::data, Area::bundled};
  std::vector<PackageVariable> variables;
  for (const auto& [name, given] : package.config().environment) {
    VariableSetting setting{.value = given.value};
    for (const std::string& path : given.paths)
      if (is_contained_path(path)) setting.paths.push_back(inside_package(path));
    if (const std::optional<PackageVariable> held = variable_for(name, setting, areas, package)) {
      variables.push_back(*held);
    } else {
      diagnostics.error(
          {.message = fmt::format("{}: the variable {} is to name {}, which is not in the package",
                                  package.name(), name, join(given.paths, " or ")),
           .help = "give the path of a file or folder inside the package, such as a destination of `files:`. "
                   "For a fixed value, write {value: TEXT}"});
    }
  }
  if (variables.empty()) return;

  // Each native file needs the library, since any of them may read a variable as it starts. That goes for
  // the bundled ones too, which a user can open directly.
  const std::vector<FileId> users = native_files(package);
  const bool has_module = add_setter_module(variables, package);
  if (users.empty() && !has_module) {
    diagnostics.error(
        {.message = package.name() + " has `environment`, and nothing that could set it",
         .notes =
             {"a dynamically linked program, a library or a wheel's Python module sets it when it is loaded"},
         .help = "move `environment` and its files to the package that reads them"});
  } else if (!users.empty() && !same_architecture(*package[users.front()].elf, *own_elf())) {
    diagnostics.error({.message = fmt::format(
                           "{} is for {}, and this rockpack can give `environment` only to {} packages",
                           package.name(), package.payload().architecture, architecture_name(*own_elf())),
                       .help = "run rockpack on the package's architecture"});
  } else if (!users.empty()) {
    add_setter_library(package.name(), variables, users, package, rules);
  }
}

}  // namespace

bool set_variables_for(FileId library, const std::vector<PackageVariable>& variables, StagedPackage& package,
                       const Rules& rules) {
  const StagedFile& file = package[library];
  const std::string name = unhashed_name(file.name());
  const auto is_unknown = [&](const PackageVariable& variable) {
    return matches_glob(form_of_variable(variable.name).read_by, name) &&
           !read_constants(file.content, file.path).contains(variable.name);
  };
  std::vector<PackageVariable> known = variables;
  std::erase_if(known, is_unknown);
  if (known.empty() || !same_architecture(*file.elf, *own_elf())) return false;
  add_setter_library(package.name() + " " + name.substr(0, name.find(".so")), known, {library}, package,
                     rules);
  return true;
}

void add_variables(StagedPackage& package, const Rules& rules, Diagnostics& diagnostics) {
  for (const FileId file : native_files(package)) add_rules_variables(file, package, rules);
  add_own_variables(package, rules, diagnostics);
}

bool import_first(PackageGraph& graph, PackageId package, const std::string& module) {
  const std::vector<FileId> users = first_modules(graph, package);
  for (const FileId id : users) {
    // A setter has no text until the plan gives it one.
    if (graph[id].reason.kind == Reason::Kind::environment) continue;
    graph[id].content = Content::of_bytes(
        with_first_statement(graph[id].content.text(), fmt::format("__import__(\"{}\")", module)));
  }
  return !users.empty();
}

bool is_found_by_variable(const StagedFile& file, const Payload& payload) {
  return std::ranges::any_of(payload.variable_setters, [&](const VariableSetter& setter) {
    return std::ranges::any_of(setter.variables,
                               [&](const PackageVariable& each) { return lies_in(file, each); });
  });
}

}  // namespace rockpack
