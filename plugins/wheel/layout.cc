// Decides where each entry goes in a wheel. A wheel cannot hold symlinks, and a process would load a second
// copy of a library as a second runtime. So a library is stored once, under its SONAME, and each other name
// that is in use gets a stub or a linker script.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "plugins/wheel/draft.h"

namespace rockpack::wheel {
namespace {

using Kind = sdk::Provider::Kind;

bool is_library(const sdk::Entry& entry) {
  return entry.elf && entry.elf->kind == sdk::ElfKind::shared_library;
}

class Layout {
 public:
  explicit Layout(Draft& draft) : draft_(draft), entries_(draft.payload.entries), file_of_(entries_.size()) {
    for (const sdk::Entry& entry : entries_) {
      for (const sdk::Link& used : entry.links) {
        names_in_use_.insert(used.name);
        if (!used.opened_by_name) needed_names_.insert(used.name);
      }
      has_headers_ |= entry.area == sdk::Area::prefix && entry.path.starts_with("include/");
      const sdk::Provider* target = entry.resolves_to.get();
      if (target && target->kind == Kind::payload) aliases_[target->entry].push_back(&entry);
    }
    choose_libs_folder();
  }

  void place_all() {
    for (const sdk::Entry& entry : entries_) {
      const std::string path = natural_path(entry);
      if (path.empty() || entry.is_symlink()) continue;
      file_of_[entry.index] = draft_.files.size();
      is_library(entry) ? place_library(entry, path) : void(draft_.place(entry, path));
    }
    for (const sdk::Entry& entry : entries_) {
      const std::string path = entry.is_symlink() ? natural_path(entry) : "";
      if (!path.empty()) replace_symlink(entry, path);
    }
    for (const std::string& folder : foreign_metadata_) {
      draft_.host.error(
          {.message = fmt::format("the wheel of {} cannot hold {}", draft_.payload.name, folder),
           .notes = {"a wheel has one .dist-info folder, so that distribution's version, entry points and "
                     "requirements would be lost"},
           .help = "package that distribution by itself, or list the folder under `omit:`"});
    }
  }

 private:
  // Chooses the folder of the bundled libraries, which is normally NAME.libs in site-packages. In a wheel for
  // several Pythons, no RPATH can lead there from a file in .data/data, since the path names a Python
  // version. The path in the other direction is the same for every version. So if such a file needs bundled
  // libraries, they move to the environment's lib/NAME.libs.
  void choose_libs_folder() {
    const std::string suffix = draft_.payload.options.text("libs_folder", ".libs");
    const auto folder_for = [&](const std::string& name) {
      return normalize_project_name(name, '_') + suffix + (suffix.ends_with('/') ? "" : "/");
    };
    libs_ = folder_for(draft_.payload.owner_of_bundled());
    own_libs_ = folder_for(draft_.payload.name);
    if (python_abi_of(draft_.name).kind == PythonAbi::Kind::exact) return;
    const sdk::Package* host = draft_.sibling(draft_.payload.host);
    bool data_needs_libs = host && std::ranges::any_of(host->files, [&](const sdk::File& file) {
                             return file.install_path.starts_with("lib/" + libs_);
                           });
    for (const sdk::Entry& entry : entries_) {
      if (entry.area != sdk::Area::data) continue;
      for (const sdk::Link& used : entry.links) {
        const Kind kind = used.provider.kind;
        const sdk::Area area =
            kind == Kind::payload ? entries_[used.provider.entry].area : sdk::Area::site_packages;
        data_needs_libs |= area == sdk::Area::bundled;
        if (area != sdk::Area::site_packages || kind == Kind::platform || kind == Kind::external) continue;
        draft_.host.error({.message = fmt::format("{} is in .data/data and needs {} from site-packages",
                                                  entry.path, used.name),
                           .notes = {"the path there names a Python version, and this wheel is for several"},
                           .help = "move it into the package's own folder, or to .data/scripts"});
      }
    }
    if (!data_needs_libs) return;
    for (std::string* folder : {&libs_, &own_libs_}) folder->insert(0, draft_.scheme.data + "/data/lib/");
  }

  // Returns an entry's path in the wheel before any renaming. It is empty for metadata, which add_dist_info
  // deals with.
  std::string natural_path(const sdk::Entry& entry) {
    switch (entry.area) {
      case sdk::Area::site_packages:
        return entry.path;
      case sdk::Area::scripts:
        return (needs_rpath(entry) ? scripts_folder(draft_) : draft_.scheme.data + "/scripts/") + entry.path;
      case sdk::Area::headers:
        return draft_.scheme.data + "/headers/" + entry.path;
      case sdk::Area::data:
        return draft_.scheme.data + "/data/" + entry.path;
      case sdk::Area::bundled:
        // `pip install --target` replaces whole top-level folders, so a device package's code file gets a
        // folder of its own instead of the host package's.
        return (entry.path.ends_with(".gpucode") ? own_libs_ : libs_) + entry.path;
      case sdk::Area::dist_info:
        return "";
      case sdk::Area::prefix:
        break;
    }
    const auto python = as_python_file(entry);
    if (!python) return draft_.tree + entry.path;
    const std::string top = python->path.substr(0, python->path.find('/'));
    if (!top.ends_with(".dist-info") && !top.ends_with(".egg-info")) return python->path;
    if (!is_in_own_dist_info(entry.path, draft_.payload.name)) foreign_metadata_.insert(top);
    return "";
  }

  static bool needs_rpath(const sdk::Entry& entry) {
    return std::ranges::any_of(entry.links, [](const sdk::Link& used) {
      return used.provider.kind != Kind::platform && used.provider.kind != Kind::external;
    });
  }

  // Returns the path at which to store a library: that of its SONAME, if a symlink has that name or a bundled
  // library is asked for by it. Otherwise the library stays at `path`.
  std::string soname_path(const sdk::Entry& entry, const std::string& path) {
    const std::string& soname = entry.elf->soname;
    if (soname.empty() || soname.find('/') != std::string::npos || file_name(path) == soname) return path;
    const std::string beside = folder_of(path) + soname;
    std::string chosen = entry.area == sdk::Area::bundled && names_in_use_.contains(soname) ? beside : path;
    for (const sdk::Entry* alias : aliases_[entry.index]) {
      if (file_name(alias->path) == soname && chosen != beside) chosen = natural_path(*alias);
    }
    return chosen;
  }

  void place_library(const sdk::Entry& entry, const std::string& path) {
    std::string stored = soname_path(entry, path);
    const bool is_hashed = !entry.elf->unique_name.empty();
    if (is_hashed) stored = folder_of(stored) + entry.elf->unique_name;
    draft_.place(entry, stored).new_soname = is_hashed ? file_name(stored) : "";
    if (stored == path) return;
    const Target target = draft_.target_of(draft_.files.back());
    if (!name_library(entry, path, target) && !is_hashed) draft_.renamed[file_name(path)] = file_name(stored);
  }

  // Whether something may load the library by this name at run time.
  bool is_asked_for(const sdk::Entry& entry, const std::string& name, const Target& target) const {
    if (entry.keeps_name) return true;
    // Files that need a renamed library are edited to use the new name.
    const bool is_own = target.provider.kind == Kind::payload;
    if (is_own && !draft_.files[file_of_.at(target.provider.entry).value()].new_soname.empty()) return false;
    // Python code may open a library beside it by its path, which staging cannot see. So all names in
    // site-packages count as used.
    return names_in_use_.contains(name) || entry.area == sdk::Area::site_packages || as_python_file(entry);
  }

  // Gives a library another name if something uses that name, and returns whether it did.
  bool name_library(const sdk::Entry& entry, const std::string& path, const Target& target) {
    const std::string name = file_name(path);
    if (name == file_name(target.install_path)) {
      // This is the library's own name in another folder. RPATHs lead to the real library, so the stub serves
      // only code that opens this path.
      if (entry.area != sdk::Area::bundled) draft_.make_stub(path, target).new_soname = path;
      return true;
    }
    const bool is_asked = is_asked_for(entry, name, target);
    bool is_linker_name = name.ends_with(".so") && entry.area == sdk::Area::prefix &&
                          !as_python_file(entry) && !needed_names_.contains(name) &&
                          (entry.is_symlink() || !is_asked);
    // A name such as libfoo.so may be wanted by both the linker and the loader, but the linker needs a script
    // and the loader a stub. If the code opens the bare name, an RPATH can lead the loader to a stub in
    // by-name/. If it opens the path, the stub has to lie here, and -lfoo no longer works.
    if (is_linker_name && entry.keeps_name && !names_in_use_.contains(name)) {
      is_linker_name = false;
      draft_.renamed[name] = file_name(target.install_path);
      if (has_headers_) warn_of_unlinkable(entry, target);
    }
    if (is_linker_name) draft_.make_linker_script(path, target);
    // rockpack puts the stub's folder first in the RPATH of a file that opens it, so the loader never meets
    // the linker script.
    if (is_asked) draft_.make_stub(is_linker_name ? folder_of(path) + "by-name/" + name : path, target);
    if (!is_asked && !is_linker_name) return false;
    if (entry.is_symlink()) draft_.files.back().entry = entry.index;
    return true;
  }

  std::optional<Target> find_target(const sdk::Entry& symlink) const {
    if (!symlink.resolves_to) return std::nullopt;
    const sdk::Provider& provider = *symlink.resolves_to;
    if (provider.kind == Kind::payload && file_of_.at(provider.entry))
      return draft_.target_of(draft_.files[*file_of_[provider.entry]]);
    const sdk::Package* sibling = provider.kind == Kind::sibling ? draft_.sibling(provider.package) : nullptr;
    if (!sibling) return std::nullopt;
    const auto file = std::ranges::find(sibling->files, std::optional(provider.entry), &sdk::File::entry);
    if (file == sibling->files.end()) return std::nullopt;
    return draft_.target_of(*file, sibling);
  }

  // Puts a substitute in a symlink's place: a stub or a linker script for a library, a launcher for a program
  // or a script, and a copy for any other file.
  void replace_symlink(const sdk::Entry& symlink, const std::string& path) {
    const std::optional<Target> target = find_target(symlink);
    if (!target) return note_folder_link(symlink, path);
    if (draft_.scheme.install_path(path) == target->install_path) return;

    if (target->kind == Target::Kind::library) {
      if (!name_library(symlink, path, *target) && symlink.area != sdk::Area::bundled)
        draft_.renamed[file_name(path)] = file_name(target->install_path);
    } else if (target->kind == Target::Kind::program ||
               (target->executable && draft_.host.read(target->content, 0, 2) == "#!")) {
      draft_.make_launcher(path, *target).entry = symlink.index;
    } else if (target->provider.kind == Kind::payload) {
      draft_.place(entries_[target->provider.entry], path);
    } else {
      draft_.place(symlink, path).content = target->content;
    }
  }

  // Records a symlink to a folder, which fill_folder_links replaces later.
  void note_folder_link(const sdk::Entry& symlink, const std::string& path) {
    const std::string inside =
        (fs::path(symlink.path).parent_path() / symlink.link_target / "file").lexically_normal();
    const std::string folder = folder_of(natural_path({.area = symlink.area, .path = inside}));
    const bool is_own = std::ranges::any_of(entries_, [&](const sdk::Entry& entry) {
      return entry.area == symlink.area && entry.path.starts_with(folder_of(inside));
    });
    const bool is_siblings = std::ranges::any_of(draft_.siblings, [&](const sdk::Package& sibling) {
      return std::ranges::any_of(sibling.files,
                                 [&](const auto& file) { return file.archive_path.starts_with(folder); });
    });
    // `folder` is empty for a symlink to site-packages itself, which holds other packages' files and cannot
    // be mirrored.
    if (!folder.empty() && (is_own || is_siblings)) {
      draft_.folder_links[path + "/"] = folder;
      return;
    }
    draft_.host.error(
        {.message =
             fmt::format("the wheel of {} cannot replace the symlink {}", draft_.payload.name, symlink.path),
         .notes = {symlink.link_target + " is no folder of this wheel, or of one whose files it needs"},
         .help = "list it under `omit:`, or put it in the package that has its target"});
  }

  void warn_of_unlinkable(const sdk::Entry& entry, const Target& target) const {
    draft_.host.warning(
        {.message = fmt::format("the code of {} opens {}, so in its wheel a linker cannot use that file",
                                draft_.payload.name, entry.path),
         .notes = {"CMake's targets still work, but not the flag -l"},
         .help = fmt::format("have the code open {}", file_name(target.install_path))});
  }

  Draft& draft_;
  const std::vector<sdk::Entry>& entries_;
  std::string libs_;
  // The folder that is named after this package. It differs from `libs_` only in a device package, whose data
  // goes into its host package's folder.
  std::string own_libs_;
  std::set<std::string> names_in_use_;  // The library names that files need or open.
  std::set<std::string> needed_names_;  // Those that they link to.
  bool has_headers_ = false;
  std::map<size_t, std::vector<const sdk::Entry*>> aliases_;  // The symlinks to each entry.
  std::vector<std::optional<uint32_t>> file_of_;              // Each entry's position in the draft's files.
  std::set<std::string> foreign_metadata_;  // Other projects' .dist-info and .egg-info folders.
};

}  // namespace

std::string scripts_folder(const Draft& draft) {
  return normalize_project_name(draft.payload.name, '_') + ".scripts/";
}

void place_entries(Draft& draft) { Layout(draft).place_all(); }

}  // namespace rockpack::wheel
