// Formats rename bundled libraries, and a format without symlinks drops a library's other names. Code that
// opens a library by such a name would then fail. This part of the closure finds those names among the
// strings of the package's code, and keeps each one working. A name that the code puts together at run time
// cannot be found, and needs --include.
#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/parallel.h"
#include "core/rocm/libraries.h"
#include "core/stage/closure.h"
#include "core/stage/names_in_code.h"

namespace rockpack {
namespace {

// ROCm's libraries keep their names, but code such as PyTorch's opens them without a version, as
// libamdhip64.so. Such a name is taken to mean the version that the package has, wherever the build machine's
// own symlink leads.
void add_rocm_link_names(const StagedPackage& package, std::map<std::string, FileId>& names) {
  std::map<std::string, std::vector<FileId>> versions;
  for (const auto& [name, id] : package.libraries()) {
    const StagedFile& file = package[id];
    if (file.area == Area::bundled && file.is_rocm && file.elf && !file.source.empty() &&
        name == file.name() && name.find(".so.") != std::string::npos)
      versions[name.substr(0, name.find(".so.")) + ".so"].push_back(id);
  }
  for (const auto& [link, files] : versions) {
    const auto present = package.libraries().find(link);
    if (files.size() == 1 && (present == package.libraries().end() ||
                              (package[present->second].elf && package[present->second].elf->is_stub())))
      names.emplace(link, files.front());
  }
}

// Returns the names that a format might take away, each with its file. These are a prefix library's names
// other than its SONAME, the names of the bundled libraries that may be renamed, and the linker names that
// those had where they came from.
std::map<std::string, FileId> names_at_risk(const StagedPackage& package) {
  std::map<std::string, FileId> names;
  for (const auto& [name, id] : package.libraries()) {
    const StagedFile& file = package[id];
    const std::string& soname = package[file.resolves_to.value_or(id)].elf->soname;
    if (name != file.name()) continue;
    if (file.area == Area::prefix && name != soname && (file.resolves_to || !soname.empty()))
      names.emplace(name, id);
    if (!may_be_renamed(file)) continue;
    names.emplace(name, id);
    const std::string link = name.substr(0, name.find(".so.")) + ".so";
    std::error_code absent;
    if (!package.libraries().contains(link) &&
        fs::equivalent(file.source.parent_path() / link, file.source, absent))
      names.emplace(link, id);
  }
  return names;
}

// Adds the names at risk of those libraries in the siblings' prefixes that this package links to.
void add_siblings_names(const StagedPackage& package, const std::vector<const StagedPackage*>& siblings,
                        std::map<std::string, FileId>& names) {
  std::set<FileId> linked;
  for (const FileId file : package.files())
    for (const LibraryUse& use : package[file].uses)
      if (use.provider.kind == Provider::Kind::build) linked.insert(use.provider.file);
  for (const StagedPackage* sibling : siblings)
    for (const auto& [name, id] : names_at_risk(*sibling))
      if (package[id].area == Area::prefix && linked.contains(package[id].resolves_to.value_or(id)))
        names.emplace(name, id);
}

// ROCm's libraries are not searched for strings, since the rules say what they open. open_by_name has dealt
// with most of those names, but skips the ones that the library also links to. This returns those.
NamesInCode names_by_rule(const StagedFile& file, const Rules& rules) {
  const LibraryRule rule = rule_for_library(file.name(), rules);
  NamesInCode names;
  for (const std::string& name : file.elf->needed)
    if (std::ranges::count(rule.opens, name) + std::ranges::count(rule.may_open, name) > 0)
      names.bare.insert(name);
  return names;
}

}  // namespace

void Closure::keep_opened_names() {
  std::map<std::string, FileId> at_risk = names_at_risk(package_);
  add_rocm_link_names(package_, at_risk);
  add_siblings_names(package_, providers_.siblings(), at_risk);
  if (at_risk.empty()) return;
  std::vector<FileId> files = package_.files();
  std::erase_if(files, [&](FileId id) {
    const StagedFile& file = package_[id];
    return file.elf ? !loaded_.contains(id) : !file.executable && !file.path.ends_with(".py");
  });
  std::vector<NamesInCode> named(files.size());
  parallel_for(files.size(), [&](size_t i) {
    const StagedFile& file = package_[files[i]];
    named[i] = file.elf && file.is_rocm
                   ? names_by_rule(file, context_.rules)
                   : library_names_in(file.path, file.content, file.elf.get(), file.executable);
  });

  for (size_t i = 0; i < files.size(); ++i) {
    const FileId opener = files[i];
    for (const std::string& name : named[i].bare)
      if (at_risk.contains(name)) keep_bare_name(name, at_risk.at(name), opener);
    for (const std::string& name : named[i].other) {
      if (!at_risk.contains(name)) continue;
      const FileId library = at_risk.at(name);
      if (package_[library].area != Area::bundled) {
        package_[library].keeps_name = true;
      } else if (package_[opener].elf) {
        // No path in native code can lead to a bundled library. But a linker merges a string with any longer
        // one that ends in it, so the code may be using the bare name too.
        keep_bare_name(name, library, opener);
      } else {
        keep_name_for_scripts(name, library);
        if (may_be_renamed(package_[library])) warn_of_old_name(name, opener);
      }
    }
  }
}

// Lets native code open `library` by `name`. The name is kept or gets a stub, and the opener's RPATH is made
// to reach it.
void Closure::keep_bare_name(const std::string& name, FileId library, FileId opener) {
  LibraryUse real{package_[library].name(), Provider::of(library)};
  if (!package_.owns(real.provider)) {
    real.provider = real_file(real.provider);
    real.name = package_[real.provider.file].elf->soname;
    if (real.name.empty()) real.name = package_[real.provider.file].name();
  }
  // If the package has two libraries of that name, the opener means the one that it links to.
  for (const LibraryUse& use : package_[opener].uses) {
    if (use.opened_by_name && use.name == name) return;
    if (use.name == real.name && !use.opened_by_name && package_.owns(use.provider) &&
        may_be_renamed(package_[use.provider.file]))
      real = use;
  }
  const bool is_own_name = real.name == name;
  if (is_own_name) package_[real.provider.file].keeps_name = true;
  const Provider provider =
      is_own_name ? real.provider : add_stub(name, real, opener, Reason::Kind::opened_by_name);
  package_[opener].uses.push_back({name, provider, true});
  if (may_be_renamed(package_[real.provider.file])) warn_of_old_name(name, opener);
}

// A script has no RPATH. So the name is kept or gets a stub, and is also noted as one to load along with the
// library.
void Closure::keep_name_for_scripts(const std::string& name, FileId library) {
  if (name == package_[library].name()) {
    package_[library].keeps_name = true;
  } else {
    add_stub(name, {package_[library].name(), Provider::of(library)}, library, Reason::Kind::opened_by_name);
  }
  add_once(package_.payload().linking[library].old_names, name);
}

// The old name leads to another package's library if that one was loaded first. The warning is only for the
// user's own code, since they cannot change any other.
void Closure::warn_of_old_name(const std::string& name, FileId opener) {
  if (!is_users_own(package_[opener], package_.payload()) || !reported_.insert("opened " + name).second)
    return;
  context_.diagnostics.warning(
      {.message =
           fmt::format("{}: {} opens the bundled {} by name", config_.name, package_[opener].path, name),
       .notes = {"that works, unless the process has already loaded another library of that name"},
       .help = "look its symbols up through a file that links to it"});
}

}  // namespace rockpack
