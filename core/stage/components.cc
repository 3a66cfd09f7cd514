// `components:`, which cuts packages from a ROCm tree. The rules say which files belong to each component.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/stage/disk_files.h"
#include "core/stage/inputs.h"
#include "core/stage/passes.h"
#include "core/stage/versions.h"
#include "formats/cmake_package.h"

namespace rockpack {
namespace {

// A library's linker name, such as libfoo.so, is a symlink or a hard link that only the linker uses. It
// belongs in the devel package.
bool is_link_name(const fs::path& file) {
  return file.extension() == ".so" && (fs::is_symlink(file) || !hard_linked_library(file).empty());
}

// A tree may have several versions of a library, but has the headers and linker names of only one. If no
// linker name leads to the version that the config asks for, the headers are another version's.
void require_devel_version(const Component& component, const std::vector<fs::path>& libraries,
                           const StagedPackage& package) {
  if (component.version.empty() || libraries.empty() || std::ranges::any_of(libraries, is_link_name)) return;
  throw Error(
      Diagnostic{.message = fmt::format("{}: the ROCm tree's headers for {} are not those of version {}",
                                        package.name(), component.rule.name, component.version),
                 .help = "install that version's headers, or name another tree with --rocm"});
}

// Python tools open some libraries from lib/, so those get a symlink there if the tree keeps them elsewhere.
void add_names_in_lib(const fs::path& library, const RocmTree& tree, StagedPackage& package) {
  const fs::path path = library.lexically_relative(tree.root());
  if (path.parent_path() == "lib" || !matches_any_glob(rocm_layout().tree.also_in_lib, path.filename()))
    return;
  package.add(
      {.path = "lib" / path.filename(), .link_target = path.lexically_relative("lib"), .keeps_name = true});
}

void add_component(StagedPackage& package, const std::string& name, const Component& component,
                   const RocmTree& tree) {
  const ComponentRule& rule = component.rule;
  const std::vector<fs::path> libraries =
      libraries_of_one_version(tree.library_folder(), rule.libraries, component.version);
  std::vector<fs::path> files;
  std::ranges::copy_if(libraries, std::back_inserter(files),
                       [&](const fs::path& library) { return is_link_name(library) == component.is_devel; });
  const std::vector<std::string>& patterns = component.is_devel ? rule.devel : rule.files;
  for (const std::string& pattern : patterns) append(files, tree.expand(pattern));
  // A tree without development files may still have the CMake files. So the test is the rule's first path,
  // which is that of the headers.
  const bool lacks_headers = component.is_devel && !patterns.empty() && tree.expand(patterns.front()).empty();
  if (files.empty() || lacks_headers || (libraries.empty() && !rule.libraries.empty())) {
    const std::string sought =
        lacks_headers ? patterns.front() : join(rule.libraries.empty() ? patterns : rule.libraries, ", ");
    throw Error(Diagnostic{.message = fmt::format("{}: the ROCm tree at {} has no {}", package.name(),
                                                  tree.root().string(), name),
                           .notes = {"looked for " + sought},
                           .help = "install it there, or name another tree with --rocm"});
  }
  if (component.is_devel) require_devel_version(component, libraries, package);
  for (const fs::path& file : files) {
    add_from_disk(package, file, Area::prefix, file.lexically_relative(tree.root()), {}, Symlinks::keep);
    add_names_in_lib(file, tree, package);
  }
}

bool has_clang(const StagedPackage* package) {
  return std::ranges::any_of(package->files(), [&](FileId id) {
    const std::string& path = (*package)[id].path;
    return path.ends_with("bin/clang++") || path.ends_with("bin/amdclang++");
  });
}

bool has_cmake_package(const StagedPackage& package, const std::string& name) {
  return std::ranges::any_of(package.files(),
                             [&](FileId id) { return cmake_package_of(package[id].path) == to_lower(name); });
}

}  // namespace

void add_components(StagedPackage& package, const RocmTree& tree, const Rules& rules) {
  package.payload().role = Role::devel;
  for (const std::string& name : package.config().components) {
    const Component component = find_component(name, rules);
    add_component(package, name, component, tree);
    if (!component.is_devel) package.payload().role = Role::runtime;
  }
  add_build_prefix(package.payload(), tree.root());
  add_build_prefix(package.payload(), fs::canonical(tree.root()));
}

void disable_compiler_programs(StagedPackage& package, const std::vector<const StagedPackage*>& siblings) {
  std::vector<std::string> programs;
  for (const std::string& program : rocm_layout().hip.compiler_programs)
    append(programs, {program, program + ".*"});
  std::vector<FileId> files = package.files();
  std::erase_if(files, [&](FileId id) {
    return !package[id].path.starts_with("bin/") || !matches_any_glob(programs, package[id].path);
  });
  if (files.empty() || package.payload().role == Role::application || has_clang(&package) ||
      std::ranges::any_of(siblings, has_clang))
    return;
  for (const FileId id : files) {
    StagedFile& file = package[id];
    file.content = Content::of_bytes(
        "This package holds no compiler. HIP's CMake files only check that this file is here.\n");
    file.executable = false;
    file.link_target.clear();
  }
}

void add_cmake_siblings(StagedPackage& package, const std::vector<const StagedPackage*>& siblings) {
  if (package.payload().role == Role::application) return;
  std::set<std::string> wanted;
  for (const FileId id : package.files())
    for (const CMakeDependency& each : cmake_dependencies_of(package[id].path, package[id].content))
      wanted.insert(each.name);
  PackageGraph& graph = package.graph();
  for (const std::string& name : wanted) {
    if (has_cmake_package(package, name)) continue;
    const auto holder = std::ranges::find_if(
        siblings, [&](const StagedPackage* each) { return has_cmake_package(*each, name); });
    if (holder != siblings.end()) graph.add_sibling(package.id(), (*holder)->id());
  }
}

}  // namespace rockpack
