// The part of the closure that no ELF header shows: libraries that are opened by name, data that libraries
// find beside themselves, and --include.
#include <fmt/core.h>

#include <algorithm>

#include "base/glob.h"
#include "base/text.h"
#include "core/rocm/device_code.h"
#include "core/rocm/libraries.h"
#include "core/rocm/rejoining.h"
#include "core/stage/closure.h"
#include "core/stage/disk_files.h"
#include "core/stage/versions.h"
#include "formats/manylinux.h"
#include "formats/version.h"
#include "rpath/edit.h"

namespace rockpack {
namespace {

using Kind = Provider::Kind;

// A glob may match libfoo.so, libfoo.so.2 and libfoo.so.2.4, which are all one library. This reduces such
// matches to the SONAME.
std::vector<std::string> sonames_of(const std::vector<fs::path>& files) {
  std::set<std::string> names;
  for (const fs::path& file : files) {
    const std::string soname = read_elf(Content::of_file(file), file).soname;
    const bool has_link = !soname.empty() && fs::exists(file.parent_path() / soname);
    names.insert(has_link ? soname : file.filename().string());
  }
  return {names.begin(), names.end()};
}

bool are_versions_of_one_library(const std::vector<std::string>& names) {
  const auto stem = [](const std::string& name) { return name.substr(0, name.find(".so")); };
  return names.size() > 1 && stem(names.front()) == stem(names.back());
}

// Chooses among several versions of a library: the one that the package links to, or else the one with the
// same version as its opener, or else the newest.
std::string version_that_fits(const std::vector<std::string>& names, const StagedFile& opener,
                              const StagedPackage& package) {
  for (const FileId file : package.files()) {
    if (!package[file].elf) continue;
    const auto linked = std::ranges::find_first_of(names, package[file].elf->needed);
    if (linked != names.end()) return *linked;
  }
  const auto alike = std::ranges::find(names, version_in_name(opener.name()), version_in_name);
  if (alike != names.end()) return *alike;
  return std::ranges::max(names, {},
                          [](const std::string& name) { return try_parse_version(version_in_name(name)); });
}

// Whether the path, or a folder above it, is a symlink in the package. The input then already has the data at
// the place that the symlink leads to.
bool lies_behind_link(const StagedPackage& package, Area area, fs::path path) {
  for (; !path.empty(); path = path.parent_path())
    if (const std::optional<FileId> file = package.at_path(area, path);
        file && !package[*file].link_target.empty())
      return true;
  return false;
}

}  // namespace

bool Closure::is_included(const std::string& name) const {
  return std::ranges::any_of(config_.include, [&](const std::string& included) {
    return matches_glob(fs::path(included).filename(), name);
  });
}

// Adds what the rules say that a library opens by name or reads from beside itself, and the kpack archives
// that it refers to.
void Closure::add_companions(FileId file) {
  const LibraryRule rule = rule_for_library(package_[file].name(), context_.rules);
  for (const std::string& pattern : rule.opens) open_by_name(file, pattern, true);
  for (const std::string& pattern : rule.may_open) open_by_name(file, pattern, false);
  for (const std::string& pattern : rule.data) add_data(file, pattern);
  if (const std::shared_ptr<const DeviceCode> device_code = package_[file].device_code) {
    for (const std::string& pattern : device_code->kpack_globs) add_data(file, pattern);
  }
}

// A library that is bundled from an installed host package, one made by --split-gpus, has no device code.
// This puts the code of the installed device packages back, so that it can be thinned, split and checked like
// any other library.
void Closure::take_split_code(FileId id) {
  StagedFile& file = package_[id];
  const auto name = std::ranges::find_if(file.elf->needed, is_loader_name);
  if (name == file.elf->needed.end() || package_.libraries().contains(*name)) return;
  const Requester loader = search_.find(*name, loaded_.at(id)).found;
  if (!loader) return;
  const std::string shown = file.source.empty() ? file.path : file.source.string();
  file.content = rejoin_library(shown, file.content, *file.elf, loader->path);
  file.elf = std::make_shared<const ElfInfo>(read_elf(file.content, shown));
  file.device_code = read_device_code(file.path, file.content, file.elf.get(), context_.rules);
}

// Adds the libraries that `file` opens by a name that fits `pattern`. There is nothing to add if it links to
// such a library anyway.
void Closure::open_by_name(FileId file, const std::string& pattern, bool required) {
  const bool is_linked = std::ranges::any_of(package_[file].elf->needed, [&](const std::string& name) {
    return is_glob(pattern)
               ? matches_glob(pattern, unhashed_name(name)) && pattern.find(".so") < pattern.find('*')
               : name == pattern;
  });
  // If the file links to a library that opens the same pattern, and does not hold the name itself, it leaves
  // the opening to that library. A HIP that links to TheRock's comgr loader does so.
  const auto opens_it = [&](const std::string& name) {
    return std::ranges::count(rule_for_library(name, context_.rules).opens, pattern) > 0;
  };
  if (is_linked || (required && std::ranges::any_of(package_[file].elf->needed, opens_it) &&
                    !package_[file].content.contains(glob_prefix(pattern))))
    return;
  std::vector<std::string> names = names_for(pattern, file);
  if (names.empty() && required) names = {pattern};
  if (!required) std::erase_if(names, [&](const std::string& name) { return !belongs_with(name, file); });
  for (const std::string& name : names) {
    if (const std::optional<Provider> provider = provide_by_name(name, file, Reason::Kind::opened_by_name)) {
      package_[file].uses.push_back({name, *provider, true});
    } else if (required) {
      report_missing(name, file, Reason::Kind::opened_by_name);
    }
  }
}

// Whether to take a library that its opener can do without. One of ROCm's must lie beside the opener or in a
// sibling, since one from another tree would be of another release. If the opener came in an input wheel, the
// wheel's author has chosen the optional libraries already.
bool Closure::belongs_with(const std::string& name, FileId opener) const {
  const fs::path& source = package_[opener].source;
  if (package_.libraries().contains(name)) return true;
  if (source.empty()) return false;
  return !is_rocm_library(name, context_.rules) || !providers_.sibling_names(name + "*").empty() ||
         !children_matching(source.parent_path(), name + "*").empty();
}

// Expands a glob to library names. Matches among the package's inputs are enough. Without any, the siblings
// are searched, and failing that the disk. Of several versions of one library, only those that the opener
// names are kept, if it names any.
std::vector<std::string> Closure::names_for(const std::string& pattern, FileId opener) {
  if (!is_glob(pattern)) return {pattern};
  std::set<std::string> names;
  bool has_inputs = false;
  for (const auto& [name, file] : package_.libraries()) {
    const StagedFile& staged = package_[file];
    if (!staged.elf || !matches_glob(pattern, name) ||
        (!staged.elf->soname.empty() && staged.elf->soname != name))
      continue;
    names.insert(name);
    has_inputs = has_inputs || staged.reason.kind == Reason::Kind::input;
  }
  const std::vector<std::string> in_siblings = providers_.sibling_names(pattern);
  if (!has_inputs) {
    const std::vector<std::string> more =
        in_siblings.empty() ? sonames_of(search_.expand(pattern, loaded_.at(opener))) : in_siblings;
    names.insert(more.begin(), more.end());
  }
  const std::vector<std::string> found(names.begin(), names.end());
  if (!are_versions_of_one_library(found)) return found;
  const std::vector<std::string> meant = versions_opened_by(package_[opener].content, pattern, found);
  return meant.empty() ? found : meant;
}

std::optional<Provider> Closure::provide_by_name(const std::string& name, FileId opener,
                                                 Reason::Kind reason) {
  // A name without a version is normally a symlink from a development package, which may not be installed. It
  // is taken to mean the versioned library that the package has anyway, if there is one.
  LibraryUse real{name};
  const bool has_exact = package_.libraries().contains(name);
  if (name.ends_with(".so") && !has_exact && !matches_any_glob(config_.exclude, name)) {
    const std::vector<std::string> versioned = names_for(name + ".*", opener);
    if (!versioned.empty()) real.name = version_that_fits(versioned, package_[opener], package_);
  }
  const std::optional<Provider> provider = provide(real.name, opener, reason);
  if (!provider) return std::nullopt;
  real.provider = real_file(*provider);

  if (package_.owns(*provider)) {
    StagedFile& staged = package_[provider->file];
    if (staged.name() != name) return add_stub(name, real, opener, reason);
    staged.keeps_name = true;
  } else if (real.name != name && provider->kind != Kind::platform && provider->kind != Kind::external) {
    return add_stub(name, real, opener, reason);
  }
  return provider;
}

// Gives the library `real` the second name `name`, as a stub that only needs it. A copy would be loaded as a
// second runtime, and not every format has symlinks.
Provider Closure::add_stub(const std::string& name, const LibraryUse& real, FileId opener,
                           Reason::Kind reason) {
  if (const std::optional<FileId> made = package_.at_path(Area::bundled, "lib/" + name);
      made && package_[*made].source.empty())
    return Provider::of(*made);
  const FileId file = package_.add({.area = Area::bundled,
                                    .path = "lib/" + name,
                                    .content = make_stub_library(*package_[opener].elf, name, real.name),
                                    .executable = true,
                                    .keeps_name = true,
                                    .is_rocm = true,
                                    .uses = {real},
                                    .reason = {reason, opener}});
  package_.read_new_files(context_.rules);
  loaded_[file] = loaded_.at(opener);
  return Provider::of(file);
}

// Adds the data that fits a glob, at the same place relative to the library as it has on disk. Programs and
// libraries among the data keep their names, and join the closure.
void Closure::add_data(FileId file, const std::string& pattern) {
  const StagedFile& library = package_[file];
  if (library.source.empty()) return;
  // Some libraries look beside the name that they were loaded by, and others beside the file behind it.
  fs::path folder = library.source.parent_path();
  if (expand_glob(folder / pattern).empty()) folder = loaded_.at(file)->path.parent_path();
  const auto first = package_.files().size();
  for (const fs::path& relative : data_of_its_version(library.source, folder, pattern)) {
    const std::string path = path_beside(library, relative);
    if (!lies_behind_link(package_, library.area, path))
      add_from_disk(package_, folder / relative, library.area, path, {Reason::Kind::data, file},
                    Symlinks::follow);
  }
  package_.read_new_files(context_.rules);
  for (const FileId added : std::span(package_.files()).subspan(first)) {
    StagedFile& staged = package_[added];
    if (!staged.elf || !staged.elf->is_dynamic()) continue;
    staged.is_rocm = true;
    visit(added, nullptr);
  }
}

// Nothing says who opens an included library, so each of the package's own files gets a path to it.
void Closure::add_includes() {
  for (const std::string& included : config_.include) {
    const std::string pattern = fs::path(included).filename();
    // Including a platform library, such as libstdc++, asks for a newer copy than the system's. It was
    // bundled when the files that link to it were resolved, and no other file needs a path to it.
    if (is_platform_library(pattern) && package_.libraries().contains(pattern)) continue;
    std::vector<LibraryUse> uses;
    for (auto opener = inputs_.begin(); uses.empty() && opener != inputs_.end(); ++opener) {
      for (const std::string& name : names_for(pattern, *opener)) {
        if (const std::optional<Provider> provider = provide_by_name(name, *opener, Reason::Kind::included))
          uses.push_back({name, *provider, true});
      }
    }
    resolve_visited();
    for (const LibraryUse& use : uses) {
      // A wheel that has it already, as after an earlier repair, has its own paths to it.
      if (package_.owns(use.provider) && package_[use.provider.file].area == Area::site_packages) continue;
      for (const FileId input : inputs_) package_[input].uses.push_back(use);
    }
    if (!uses.empty() || inputs_.empty()) continue;
    context_.diagnostics.error(
        {.message = fmt::format("{}: --include {} names no library", config_.name, included),
         .notes = describe_search(search_.find(pattern, loaded_.at(inputs_.front())).searched),
         .help = "give its path, or add its folder to LD_LIBRARY_PATH"});
  }
}

}  // namespace rockpack
