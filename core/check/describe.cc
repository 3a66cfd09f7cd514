// Finds a package's facts: its modules, entry points and commands, how it reaches a GPU, and which GPUs it
// covers.
#include <algorithm>
#include <atomic>

#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/check/check.h"
#include "core/check/machine_needs.h"
#include "core/rocm/coverage.h"
#include "core/rocm/device_code.h"
#include "core/rocm/libraries.h"
#include "core/rocm/splitting.h"
#include "core/stage/names_in_code.h"
#include "core/stage/stable_abi.h"
#include "formats/core_metadata.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

using Owner = Binary::Owner;

bool is_identifier(const std::string& word) {
  return matches_glob("[A-Za-z_]*", word) && !matches_glob("*[!A-Za-z0-9_]*", word);
}

std::vector<EntryPoint> entry_points_of(const Package& package) {
  std::vector<EntryPoint> points;
  for (const PackageFile& file : package.files) {
    if (!file.install_path.ends_with(".dist-info/entry_points.txt") ||
        std::ranges::count(package.path_in_site_packages(file).value_or(""), '/') != 1)
      continue;
    const std::string text = file.content.text();
    try {
      append(points, parse_entry_points(text));
    } catch (const Error&) {
      continue;  // Installers make no command from such a file, which the file list check reports.
    }
  }
  return points;
}

std::vector<std::string> commands_of(const Package& package) {
  std::set<std::string> commands;
  for (const PackageFile& file : package.files)
    if (file.install_path.starts_with("bin/") && file.install_path.rfind('/') == 3)
      commands.insert(file.install_path.substr(4));
  for (const EntryPoint& point : entry_points_of(package))
    if (point.is_command()) commands.insert(point.name);
  return {commands.begin(), commands.end()};
}

// The names that a user would import first. A folder with no __init__.py is either a namespace package or
// just holds scripts and data. The packages inside it always count. Its loose files count as modules only if
// the project is named after the folder or the file, since importing a script would run it.
std::vector<std::string> top_modules_of(const Package& package, const PackageFacts& facts) {
  constexpr size_t most_parts = 3;
  const std::vector<std::string> prefix_folders = {"bin", "include", "lib", "lib64", "libexec", "share"};
  std::set<std::string> names;
  for (const PackageFile& file : package.files) {
    const std::string path = package.path_in_site_packages(file).value_or("");
    std::vector<std::string> parts = split(path, "/");
    if (!matches_any_glob({"*.py", "*.pyc"}, path) || parts.back().starts_with("__main__.")) continue;
    parts.back().resize(parts.back().rfind('.'));
    const bool is_package = parts.size() > 1 && parts.back() == "__init__";
    if (is_package) parts.pop_back();
    const auto is_of_prefix = [&](const std::string& part) { return matches_any_glob(prefix_folders, part); };
    if (parts.size() > most_parts || !std::ranges::all_of(parts, is_identifier) ||
        std::any_of(parts.begin(), parts.end() - 1, is_of_prefix))
      continue;
    const auto names_project = [&](const std::string& part) {
      return ("-" + normalize_project_name(package.name) + "-")
                 .find("-" + normalize_project_name(part) + "-") != std::string::npos;
    };
    if (is_package || parts.size() == 1 || names_project(parts[0]) ||
        (parts.size() == 2 && names_project(parts[1])))
      names.insert(join(parts, "."));
  }
  for (const auto& [path, name] : facts.modules)
    if (!name.empty()) names.insert(name);
  // Keep only the outermost names. A package sorts just before the names inside it, so one pass is enough.
  std::vector<std::string> tops;
  for (const std::string& name : names)
    if (tops.empty() || !name.starts_with(tops.back() + ".")) tops.push_back(name);
  return tops;
}

bool links_to_gpu_library(const Binary& binary) {
  const auto is_one = [](const std::string& name) { return is_gpu_library(fs::path(name).filename()); };
  return is_one(binary.library_name()) || std::ranges::any_of(binary.elf->needed, is_one);
}

bool opens_gpu_library(const Package& package) {
  std::atomic<bool> opens = false;
  parallel_for(package.files.size(), [&](size_t i) {
    const PackageFile& file = package.files[i];
    if (opens || !file.link_target.empty()) return;
    const NamesInCode names =
        library_names_in(file.install_path, file.content, file.elf.get(), file.executable);
    if (std::ranges::any_of(names.bare, is_gpu_library) || std::ranges::any_of(names.other, is_gpu_library))
      opens = true;
  });
  return opens;
}

GpuRoute find_gpu_route(const SimulatedInstall& install) {
  for (const Package* package : install.subject.packages())
    if (has_kernels(*package)) return GpuRoute::device_code;
  // A package that names GPUs but has no kernels must rely on someone else's. So in that case every library
  // of its dependencies is considered, even one that it does not link to.
  const bool names_gpus = !install.subject.gpus.empty();
  GpuRoute route = GpuRoute::none;
  for (const Binary& binary : install.binaries()) {
    const bool counts = binary.is_shipped() || install.is_mapped(binary) || names_gpus;
    if (!counts || binary.owner == Owner::platform) continue;
    const bool may_have_kernels = route == GpuRoute::none && !binary.is_shipped();
    if (!links_to_gpu_library(binary) &&
        !(may_have_kernels && read_device_code(binary.name, binary.content, binary.elf.get(), install.rules)))
      continue;
    route = std::max(route, binary.owner == Owner::dependency ? GpuRoute::dependency
                            : binary.owner == Owner::external ? GpuRoute::host_library
                                                              : GpuRoute::link);
  }
  for (const Scope& scope : install.scopes())
    for (const std::string& name : scope.unseen)
      if (names_gpus && install.is_external(name) && !matches_any_glob(install.rules.host_libraries, name))
        route = std::max(route, GpuRoute::host_library);
  if (route != GpuRoute::none) return route;
  return opens_gpu_library(install.package) ? GpuRoute::opened_name : GpuRoute::none;
}

// The name by which Python imports an extension module. It is "" for a module that can be loaded only by its
// path, and there is none for a file that is no extension module.
std::optional<std::string> module_name(const PackageFile& file, const Package& package) {
  if (!file.elf || file.elf->kind != ElfKind::shared_library || !file.install_path.ends_with(".so") ||
      package.python.kind == PythonAbi::Kind::none ||
      !has_module_entry_point(file.content, file.archive_path))
    return std::nullopt;
  std::vector<std::string> parts = split(package.path_in_site_packages(file).value_or(""), "/");
  if (parts.empty()) return "";
  const std::string suffix = parts.back().substr(parts.back().find('.'));
  parts.back().resize(parts.back().size() - suffix.size());
  if (!is_interpreter_suffix(suffix) || !std::ranges::all_of(parts, is_identifier)) return "";
  // A package's own extension module is PKG/__init__.so.
  if (parts.size() > 1 && parts.back() == "__init__") parts.pop_back();
  // Any library may end in .so, so such a file counts as importable only if it has the init function that
  // goes with its name. A longer suffix is meant for the importer alone, so that file counts in any case, and
  // a missing function shows when it is imported.
  const bool is_imported =
      suffix != ".so" || has_module_entry_point(file.content, file.archive_path, parts.back());
  return is_imported ? join(parts, ".") : "";
}

// The first few of PyTorch's symbols that the package uses and that are not in PyTorch's stable ABI.
std::vector<std::string> find_unstable_symbols(const SimulatedInstall& install) {
  constexpr size_t most_names_kept = 20;
  std::vector<NamedContent> own;
  std::vector<NamedContent> torch;
  for (const Binary& binary : install.binaries()) {
    const std::string name = binary.library_name();
    if (binary.owner != Binary::Owner::package) {
      if (is_torch_library(name) && install.is_mapped(binary)) torch.push_back({binary.name, binary.content});
    } else if (!is_rocm_library(name, install.rules)) {
      own.push_back({binary.name, binary.content});
    }
  }
  std::vector<std::string> names;
  for (const std::string& symbol : torch_symbols_in_use(own, torch).unstable)
    add_once(names, demangle(symbol));
  return first_few(names, most_names_kept);
}

}  // namespace

std::unique_ptr<const SimulatedInstall> describe(Subject subject, Environment& environment) {
  DependencyFiles dependencies = find_dependency_files(subject, environment);
  PackageFacts facts{.entry_points = entry_points_of(*subject.package),
                     .commands = commands_of(*subject.package),
                     .targets = covered_targets(*subject.package, *subject.terms)};
  const std::vector<PackageFile>& files = subject.package->files;
  std::vector<std::optional<std::string>> names(files.size());
  parallel_for(files.size(), [&](size_t i) { names[i] = module_name(files[i], *subject.package); });
  for (size_t i = 0; i < files.size(); ++i)
    if (names[i]) facts.modules[files[i].archive_path] = *names[i];
  facts.top_modules = top_modules_of(*subject.package, facts);

  auto install = std::make_unique<SimulatedInstall>(std::move(subject), std::move(dependencies));
  facts.gpu_route = find_gpu_route(*install);
  facts.unstable_symbols = find_unstable_symbols(*install);
  install->facts = std::move(facts);
  install->facts.machine_needs = find_machine_needs(*install);
  return install;
}

}  // namespace rockpack
