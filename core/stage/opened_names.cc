// A format renames bundled libraries, and one with no symlinks drops their other names. Code that opens a
// library by such a name would then fail, so the name is marked as one to keep.
#include <algorithm>

#include "base/parallel.h"
#include "core/rocm/libraries.h"
#include "core/stage/closure.h"
#include "core/stage/names_in_code.h"

namespace rockpack {
namespace {

// By name. For a bundled library, that may also be the link name that it had where it came from.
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

// The rules know what ROCm's libraries open. Those names that they also link to are left for here.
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
  const std::map<std::string, FileId> at_risk = names_at_risk(package_);
  if (at_risk.empty()) return;
  std::vector<FileId> files = package_.files();
  std::erase_if(files, [&](FileId id) {
    const StagedFile& file = package_[id];
    return file.elf ? !loaded_.contains(id) : !file.executable && !file.path.ends_with(".py");
  });
  std::vector<NamesInCode> named(files.size());
  parallel_for(files.size(), [&](size_t i) {
    const StagedFile& file = package_[files[i]];
    named[i] = file.elf && file.is_rocm ? names_by_rule(file, context_.rules) : library_names_in(file);
  });

  for (size_t i = 0; i < files.size(); ++i) {
    const FileId opener = files[i];
    for (const std::string& name : named[i].bare) {
      if (!at_risk.contains(name)) continue;
      // Of two libraries of that name, it means the one that it links to.
      LibraryUse real{package_[at_risk.at(name)].name(), Provider::of(at_risk.at(name))};
      for (const LibraryUse& use : package_[opener].uses)
        if (use.name == real.name && !use.opened_by_name && may_be_renamed(package_[real.provider.file]))
          real = use;
      if (!package_.owns(real.provider)) continue;
      const bool is_own_name = real.name == name;
      if (is_own_name) package_[real.provider.file].keeps_name = true;
      const Provider provider =
          is_own_name ? real.provider : add_stub(name, real, opener, Reason::Kind::opened_by_name);
      package_[opener].uses.push_back({name, provider, true});
    }
    for (const std::string& name : named[i].other) {
      if (!at_risk.contains(name)) continue;
      StagedFile& library = package_[at_risk.at(name)];
      const bool is_bundled = library.area == Area::bundled;
      // No path that native code knows leads to a bundled library.
      if (library.name() != name || (is_bundled && package_[opener].elf)) continue;
      library.keeps_name = true;
      if (is_bundled) package_.payload().linking[at_risk.at(name)].loads_old_name = true;
    }
  }
}

}  // namespace rockpack
