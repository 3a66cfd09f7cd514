#include "core/plan/relocate.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"

namespace rockpack {
namespace {

// A library as it lies after the install.
struct Target {
  fs::path folder;
  std::string name;  // What a NEEDED entry has to say.
};

class Layout {
 public:
  // Paths come out as a package with this site-packages sees them: in one environment there is only one.
  Layout(const Plan& plan, std::string site_packages)
      : plan_(plan), site_packages_(std::move(site_packages)) {
    for (const PackageFile& file : plan.files) {
      if (!file.elf && file.link_target.empty()) continue;
      paths_.insert(file.install_path);
      if (file.entry && (file.elf || !by_entry_.contains(*file.entry))) by_entry_[*file.entry] = &file;
    }
  }

  bool has(size_t entry) const { return by_entry_.contains(entry); }

  Target target_of(const Link& link) const {
    const auto found = by_entry_.find(link.provider.entry);
    if (found == by_entry_.end())
      throw Error(fmt::format("the {} format left out {}, which other files need", plan_.format, link.name));
    const PackageFile& file = *found->second;
    const fs::path path = file.install_path;
    const std::string asked = fs::path(link.name).filename();
    std::string name = file.new_soname;
    if (name.empty()) name = paths_.contains(path.parent_path() / asked) ? asked : path.filename().string();
    return {rebased(file.install_path).parent_path(), name};
  }

 private:
  fs::path rebased(const std::string& path) const {
    const std::string& own = plan_.site_packages;
    if (own.empty() || site_packages_.empty() || !path.starts_with(own + "/")) return path;
    return site_packages_ + path.substr(own.size());
  }

  const Plan& plan_;
  std::string site_packages_;
  std::unordered_map<size_t, const PackageFile*> by_entry_;
  std::unordered_set<std::string> paths_;
};

Target at_path(const fs::path& path) { return {path.parent_path(), path.filename()}; }

std::string from_origin(const fs::path& folder, const std::string& file) {
  const fs::path root = "/";
  const fs::path relative =
      (root / folder).lexically_normal().lexically_relative((root / file).parent_path());
  if (relative.native().find(':') != std::string::npos) {
    throw Error(Diagnostic{.message = fmt::format("{} cannot be given an RPATH to {}", file, folder.string()),
                           .help = "a colon ends a folder's name in an RPATH; rename the folder"});
  }
  return relative == "." ? "$ORIGIN" : "$ORIGIN/" + relative.string();
}

bool is_relocatable(const std::string& folder) {
  return folder.starts_with("$ORIGIN") || folder.starts_with("${ORIGIN}");
}

// DT_RPATH rather than DT_RUNPATH, because LD_LIBRARY_PATH would come before that and bring in another ROCm.
std::optional<std::string> new_rpath(const ElfInfo& elf, std::vector<std::string> wanted,
                                     bool keeps_own_folders) {
  const std::optional<std::string>& old = elf.runpath ? elf.runpath : elf.rpath;
  if (!old) return wanted.empty() ? std::nullopt : std::optional(join(wanted, ":"));
  std::vector<std::string> kept;
  for (const std::string& folder : split(*old, ":"))
    if (keeps_own_folders && is_relocatable(folder)) kept.push_back(folder);
  const bool suffices =
      std::ranges::all_of(wanted, [&](const auto& each) { return std::ranges::count(kept, each) > 0; });
  const bool is_right_kind = !elf.runpath || (wanted.empty() && !elf.rpath);
  if (suffices && is_right_kind && !kept.empty() && join(kept, ":") == *old) return std::nullopt;
  for (const std::string& folder : kept) add_once(wanted, folder);
  return join(wanted, ":");
}

class Linker {
 public:
  Linker(const Plan& plan, const Payload& payload, const std::vector<const Plan*>& siblings,
         const std::vector<const Payload*>& sibling_payloads)
      : plan_(plan), payload_(payload), own_(plan, plan.site_packages) {
    for (size_t i = 0; i < siblings.size(); ++i)
      siblings_.try_emplace(sibling_payloads[i]->package.name, *siblings[i], plan.site_packages);
  }

  ElfEdits edits_for(const PackageFile& file) const {
    const Entry* entry = file.entry ? &payload_.entries[*file.entry] : nullptr;
    ElfEdits edits = entry != nullptr && entry->thinning ? *entry->thinning : ElfEdits{};
    // A stub's folder has to come before that of a linker script with the same name.
    std::vector<Link> links = file.links;
    std::ranges::stable_partition(
        links, [](const Link& link) { return link.opened_by_name && link.name.ends_with(".so"); });
    std::vector<std::string> folders;
    for (const Link& link : links) {
      const std::optional<Target> target = target_of(link);
      if (!target) continue;
      add_once(folders, from_origin(target->folder, file.install_path));
      if (!link.opened_by_name && target->name != link.name) edits.replace_needed[link.name] = target->name;
    }
    // In a library that was taken out of its tree, even $ORIGIN entries lead astray.
    const bool is_authors =
        entry != nullptr && entry->reason.kind == Reason::Kind::input && payload_.role == Role::application;
    edits.rpath = new_rpath(*file.elf, folders, is_authors);
    if (!file.new_soname.empty()) edits.soname = file.new_soname;
    // From 2.41 on, glibc refuses to open a library that asks for one.
    if (file.elf->executable_stack && file.elf->kind == ElfKind::shared_library)
      edits.executable_stack = false;
    return edits;
  }

 private:
  std::optional<Target> target_of(Link link) const {
    // A format with no symlinks may have moved the real file into the link's place.
    if (link.provider.kind == Provider::Kind::payload && !own_.has(link.provider.entry))
      link.provider = payload_.entries[link.provider.entry].resolves_to.value_or(link.provider);
    switch (link.provider.kind) {
      case Provider::Kind::payload:
        return own_.target_of(link);
      case Provider::Kind::sibling:
        return siblings_.at(link.provider.package).target_of(link);
      case Provider::Kind::conda_package:
        return at_path(link.provider.path);
      case Provider::Kind::python_distribution:
        if (plan_.site_packages.empty()) {
          throw Error(
              fmt::format("{} needs {} from the Python package {}, and its {} package has no site-packages",
                          plan_.name, link.name, link.provider.package, plan_.format));
        }
        return at_path(fs::path(plan_.site_packages) / link.provider.path);
      default:
        return std::nullopt;
    }
  }

  const Plan& plan_;
  const Payload& payload_;
  Layout own_;
  std::map<std::string, Layout> siblings_;
};

}  // namespace

void relocate(Plan& plan, const Payload& payload, const std::vector<const Plan*>& siblings,
              const std::vector<const Payload*>& sibling_payloads, const ElfEditor& edit) {
  const Linker linker(plan, payload, siblings, sibling_payloads);
  parallel_for(plan.files.size(), [&](size_t index) {
    PackageFile& file = plan.files[index];
    if (!file.elf || !file.elf->is_dynamic()) return;
    file.content = edit(file.content, linker.edits_for(file), file.archive_path);
    file.elf = std::make_shared<ElfInfo>(read_elf(file.content, file.archive_path));
  });
}

}  // namespace rockpack
