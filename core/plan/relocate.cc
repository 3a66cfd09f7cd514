#include "core/plan/relocate.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "rpath/origin.h"

namespace rockpack {
namespace {

// A library as it lies after the install.
struct Location {
  fs::path folder;
  std::string name;  // What a NEEDED entry has to say.
};

Location at_path(const fs::path& path) { return {path.parent_path(), path.filename()}; }

std::string from_origin(const fs::path& folder, const std::string& file) {
  const std::string rpath = origin_relative(folder, file);
  if (rpath.find(':') != std::string::npos) {
    throw Error(Diagnostic{.message = fmt::format("{} cannot be given an RPATH to {}", file, folder.string()),
                           .help = "a colon ends a folder's name in an RPATH; rename the folder"});
  }
  return rpath;
}

// Returns the new RPATH, or nullopt if the file's search path can stay as it is. It has the `wanted` folders,
// then the file's old $ORIGIN entries if `keeps_own_folders` is set, and then the folders of libraries that
// are left to the user. All other folders of the build machine are dropped. It is written as DT_RPATH,
// because LD_LIBRARY_PATH comes before a DT_RUNPATH and could bring in another ROCm.
std::optional<std::string> new_rpath(const ElfInfo& elf, std::vector<std::string> wanted,
                                     bool keeps_own_folders,
                                     const std::vector<std::string>& external_folders) {
  const std::optional<std::string>& old = elf.runpath ? elf.runpath : elf.rpath;
  std::vector<std::string> kept;
  for (const std::string& folder : split(old.value_or(""), ":"))
    if (keeps_own_folders && is_relative_to_origin(folder)) kept.push_back(folder);
  append(kept, external_folders);
  if (!old && wanted.empty() && kept.empty()) return std::nullopt;
  const bool suffices =
      std::ranges::all_of(wanted, [&](const auto& each) { return std::ranges::count(kept, each) > 0; });
  const bool is_right_kind = !elf.runpath || (wanted.empty() && !elf.rpath);
  if (suffices && is_right_kind && !kept.empty() && join(kept, ":") == old) return std::nullopt;
  for (const std::string& folder : kept) add_once(wanted, folder);
  return join(wanted, ":");
}

class Relocator {
 public:
  Relocator(const Plan& plan, std::vector<const Plan*> siblings)
      : plan_(plan), graph_(plan.variant->graph()) {
    siblings.push_back(&plan);
    for (const Plan* owner : siblings) {
      for (const PackageFile& file : owner->files) {
        if (!file.elf && file.link_target.empty()) continue;
        paths_.insert(owner->path_beside(plan, file));
        if (file.staged && (file.elf || !placed_.contains(*file.staged)))
          placed_[*file.staged] = {owner, &file};
      }
    }
  }

  ElfEdits edits_for(const PackageFile& file) const {
    ElfEdits edits = file.staged ? device_code_edits(*file.staged) : ElfEdits{};
    const Linking linking = file.staged ? plan_.payload().linking_of(*file.staged) : Linking();
    edits.remove_needed = linking.unlinked;
    // A stub's folder has to come before that of a linker script with the same name.
    std::vector<LibraryUse> uses = file.uses;
    std::ranges::stable_partition(
        uses, [](const LibraryUse& use) { return use.opened_by_name && use.name.ends_with(".so"); });
    std::vector<std::string> folders;
    for (const LibraryUse& use : uses) {
      const std::optional<Location> location = location_of(use);
      // A NEEDED entry may itself be a path from $ORIGIN. If that is still right, it needs no RPATH and stays
      // as it is, since a bare name might lead a stub to itself.
      if (!location || use.name == from_origin(location->folder, file.install_path) + "/" + location->name)
        continue;
      add_once(folders, from_origin(location->folder, file.install_path));
      if (is_rockpacks_own(use.provider)) {
        edits.add_needed.push_back(location->name);
      } else if (!use.opened_by_name && location->name != use.name) {
        edits.replace_needed[use.name] = edits.replace_other_needs[use.name] = location->name;
      }
    }
    // Scripts have no RPATH by which to find the old names that they open. So the library needs those names
    // itself, and the loader knows them once it is loaded.
    for (const std::string& name : linking.old_names) {
      if (file.new_soname.empty() && name == graph_[file.staged.value()].name()) continue;
      edits.add_needed.push_back(name);
      add_once(folders, "$ORIGIN");
    }
    // A library that was taken out of its tree loses even its $ORIGIN folders, which no longer lead anywhere.
    edits.rpath =
        new_rpath(*file.elf, folders, file.staged && is_users_own(graph_[*file.staged], plan_.payload()),
                  linking.kept_folders);
    // A sanitizer's runtime has to stay the first library of its program.
    edits.adds_needed_last = true;
    if (!file.new_soname.empty()) edits.soname = file.new_soname;
    // From 2.41 on, glibc refuses to open a library that asks for an executable stack.
    if (file.elf->executable_stack && file.elf->kind == ElfKind::shared_library)
      edits.executable_stack = false;
    return edits;
  }

 private:
  ElfEdits device_code_edits(FileId file) const {
    if (const auto& split = plan_.payload().as_host.edits; split.contains(file)) return split.at(file);
    const ThinnedFile* thinned = plan_.variant->thinned(file);
    return thinned ? thinned->edits : ElfEdits{};
  }

  // Whether it is a setter or the loader of device code. rockpack adds those, so the files that use them have
  // no NEEDED entry for them yet.
  bool is_rockpacks_own(const Provider& provider) const {
    if (provider.kind != Provider::Kind::build) return false;
    const Reason::Kind reason = graph_[provider.file].reason.kind;
    return reason == Reason::Kind::environment || reason == Reason::Kind::split;
  }

  Location placed_location(const LibraryUse& use) const {
    auto found = placed_.find(use.provider.file);
    // A format with no symlinks may have moved the real file into the symlink's place.
    if (const std::optional<FileId> real = graph_[use.provider.file].resolves_to;
        real && found == placed_.end())
      found = placed_.find(*real);
    if (found == placed_.end())
      throw Error(fmt::format("the {} format left out {}, which other files need", plan_.format, use.name));

    const auto& [owner, file] = found->second;
    const fs::path path = owner->path_beside(plan_, *file);
    const std::string asked = fs::path(use.name).filename();
    if (!file->new_soname.empty()) return {path.parent_path(), file->new_soname};
    return at_path(paths_.contains(path.parent_path() / asked) ? path.parent_path() / asked : path);
  }

  std::optional<Location> location_of(const LibraryUse& use) const {
    switch (use.provider.kind) {
      case Provider::Kind::build:
        return placed_location(use);
      case Provider::Kind::conda_package:
        return at_path(use.provider.path);
      case Provider::Kind::python_distribution:
        if (plan_.site_packages.empty()) {
          throw Error(
              fmt::format("{} needs {} from the Python package {}, and its {} package has no site-packages",
                          plan_.name, use.name, use.provider.package, plan_.format));
        }
        return at_path(fs::path(plan_.site_packages) / use.provider.path);
      default:
        return std::nullopt;
    }
  }

  const Plan& plan_;
  const PackageGraph& graph_;
  // The libraries and symlinks of the plan and its siblings.
  std::unordered_map<FileId, std::pair<const Plan*, const PackageFile*>> placed_;
  std::unordered_set<std::string> paths_;
};

}  // namespace

void relocate(Plan& plan, const std::vector<const Plan*>& siblings, const ElfEditor& edit) {
  const Relocator relocator(plan, siblings);
  parallel_for(plan.files.size(), [&](size_t index) {
    PackageFile& file = plan.files[index];
    if (!file.elf || !file.elf->is_dynamic()) return;
    file.content = edit(file.content, relocator.edits_for(file), file.archive_path);
    file.elf = std::make_shared<ElfInfo>(read_elf(file.content, file.archive_path));
  });
}

}  // namespace rockpack
