// The part of the closure that decides which libraries are left to the user's machine, and which RPATH
// folders a file keeps in order to find them there.
#include <fmt/core.h>

#include <algorithm>

#include "base/glob.h"
#include "base/graph_walk.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/stage/closure.h"
#include "formats/absolute_paths.h"
#include "formats/manylinux.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

using Kind = Provider::Kind;

bool is_for_paths(const std::string& pattern) { return pattern.find('/') != std::string::npos; }

std::vector<std::string> install_folders_of(const ElfInfo& elf) {
  std::vector<std::string> folders = split(elf.search_path(), ":");
  std::erase_if(folders, [](const fs::path& each) { return !is_install_path(each.lexically_normal()); });
  return folders;
}

bool is_module(const StagedFile& file) {
  return file.elf->kind == ElfKind::shared_library && has_module_entry_point(file.content, file.path);
}

}  // namespace

// Whether `name` is a libpython that an extension module needs, and so is to be unlinked. A module gets the
// API from whichever Python imports it, and many Pythons have no shared library.
bool Closure::is_interpreter_of(FileId file, const std::string& name) const {
  return is_libpython(name) && !package_.libraries().contains(name) && !is_included(name) &&
         is_module(package_[file]);
}

// Also unlinks libpython from the libraries that only extension modules load, since they too get the API from
// the running Python. A library that a program loads keeps its NEEDED entry.
void Closure::unlink_helpers_from_python() {
  const auto is_link = [](const LibraryUse& use) {
    return use.provider.kind == Kind::external && is_libpython(use.name);
  };
  const auto has_link = [&](FileId file) { return std::ranges::any_of(package_[file].uses, is_link); };
  if (std::ranges::none_of(package_.files(), has_link)) return;
  const auto own_needs = [&](FileId file) {
    std::vector<FileId> needs;
    for (const LibraryUse& use : package_[file].uses)
      if (package_.owns(use.provider)) needs.push_back(real_file(use.provider).file);
    return needs;
  };
  std::vector<FileId> modules;
  std::ranges::copy_if(inputs_, std::back_inserter(modules),
                       [&](FileId file) { return is_module(package_[file]); });
  const std::vector<FileId> for_modules = dependencies_first(modules, own_needs);
  std::set<FileId> helpers(for_modules.begin(), for_modules.end());
  std::vector<FileId> others = inputs_;
  std::erase_if(others, [&](FileId file) { return helpers.contains(file); });
  for (const FileId file : dependencies_first(others, own_needs)) helpers.erase(file);

  for (const FileId file : helpers) {
    for (const LibraryUse& use : package_[file].uses)
      if (is_link(use)) package_.payload().linking[file].unlinked.push_back(use.name);
    std::erase_if(package_[file].uses, is_link);
  }
  if (std::ranges::none_of(package_.files(), has_link))
    std::erase_if(package_.payload().externals, [](const External& each) { return is_libpython(each.name); });
}

// Keeps the RPATH folder through which a file finds a library that is left to the user. That makes sense for
// a folder below /opt or /usr, such as /opt/rocm/lib, which the user can have too. A build folder is of no
// use on the user's machine, and anyone could plant a library there. No folder is kept for a driver's
// library, since a toolkit's folder has only a dummy of it to link against.
void Closure::keep_way_to_external(FileId file, const std::string& name) {
  if (matches_any_glob(context_.rules.host_libraries, name)) return;
  // Users have ROCm where AMD installs it, wherever this machine keeps its own.
  for (const std::string& folder : install_folders_of(*package_[file].elf))
    if (is_rocm_library(name, context_.rules) && folder.starts_with(rocm_layout().tree.roots.front()))
      add_once(package_.payload().linking[file].kept_folders, folder);
  for (const LoadedFile* each = loaded_.at(file).get(); each != nullptr; each = each->parent.get()) {
    for (const std::string& folder : split(each->elf->search_path(), ":")) {
      std::error_code unreadable;
      if (!folder.starts_with('/') || !fs::exists(fs::path(folder) / name, unreadable)) continue;
      if (is_install_path(fs::path(folder).lexically_normal())) {
        add_once(package_.payload().linking[file].kept_folders, folder);
      } else if (reported_.insert(folder).second) {
        context_.diagnostics.warning(
            {.message = fmt::format("{}: {} is left to the user, and the RPATH {} that led to it is removed",
                                    config_.name, name, folder),
             .notes = {"only folders below /opt and /usr are kept"},
             .help = "users need it in LD_LIBRARY_PATH, or in a folder that ldconfig knows"});
      }
      return;
    }
  }
  // If the build machine lacks the library, any of the file's folders below /opt or /usr may be the right
  // one.
  if (search_.find(name, loaded_.at(file)).found) return;
  for (const std::string& folder : install_folders_of(*package_[file].elf))
    add_once(package_.payload().linking[file].kept_folders, folder);
}

// An exclude that no file links to still declares its library as external. That is the user's only way to
// declare a library that is just opened at run time. A file that holds the name keeps the RPATH folders that
// have such a library.
void Closure::declare_opened_externals() {
  for (const std::string& pattern : config_.exclude) {
    const auto fits = [&](const LibraryUse& use) {
      return matches_glob(pattern, fs::path(use.name).filename());
    };
    const auto uses_it = [&](FileId file) { return std::ranges::any_of(package_[file].uses, fits); };
    if (is_for_paths(pattern) || std::ranges::any_of(package_.files(), uses_it)) continue;
    package_.add_external({pattern, "excluded"});
    for (const FileId file : inputs_) {
      for (const std::string& folder : install_folders_of(*package_[file].elf)) {
        if (children_matching(folder, pattern).empty() ||
            !package_[file].content.contains(glob_prefix(pattern)))
          continue;
        add_once(package_.payload().linking[file].kept_folders, folder);
        context_.used_excludes.insert(pattern);
      }
    }
  }
}

// Whether an exclude matches the library. A pattern with a slash is matched against its path, both before and
// after symlinks are resolved, and any other against its name. Each pattern that matches is noted as used.
bool Closure::match_excludes(const std::string& name, const Resolution& resolution) {
  bool is_excluded = false;
  for (const std::string& pattern : config_.exclude) {
    const bool matches =
        is_for_paths(pattern)
            ? resolution.found &&
                  (matches_glob(pattern, resolution.found->path.lexically_normal().string()) ||
                   matches_glob(pattern, fs::canonical(resolution.found->path).string()))
            : matches_glob(pattern, fs::path(name).filename());
    if (matches) context_.used_excludes.insert(pattern);
    is_excluded = is_excluded || matches;
  }
  return is_excluded;
}

// Returns a provider if the library is left to the user's machine: it is one that manylinux allows, is
// excluded, has to match a driver, or is ROCm's under --runtime system. --include overrides all of these but
// an exclude.
//
// Bare systems lack some of the libraries that manylinux allows. Of those, only libatomic is bundled, if the
// build machine has it. OpenGL, X11 and GLib share state with the system's drivers and plugins, libnsl is
// part of glibc, and libexpat needs the system's security fixes.
std::optional<Provider> Closure::left_out(const std::string& name, const Resolution& resolution) {
  const auto external = [&](const char* reason) {
    package_.add_external({name, reason, resolution.found ? resolution.found->path : fs::path()});
    return Provider{Kind::external};
  };
  const bool is_excluded = match_excludes(name, resolution);
  const bool wants_copy = is_included(name) || (resolution.found && is_bundled_for_bare_systems(name));
  if (is_platform_library(name) && (is_excluded || !wants_copy)) return Provider{Kind::platform};
  if (is_excluded) return external("excluded");
  if (is_included(name)) return std::nullopt;
  if (matches_any_glob(context_.rules.host_libraries, name)) return external("must match the system");
  // A library that needs a private symbol version of a driver's library, as libmlx5 does of libibverbs, has
  // to come from the same system.
  const auto stays_on_system = [&](const std::string& library) { return !is_included(library); };
  if (resolution.found &&
      std::ranges::any_of(privately_needed_system_libraries(*resolution.found->elf, context_.rules),
                          stays_on_system))
    return external("must match the system");
  if (config_.runtime == RuntimeMode::system && package_.payload().role == Role::application &&
      is_rocm_library(name, context_.rules))
    return external("system runtime");
  return std::nullopt;
}

}  // namespace rockpack
