// A wheel cannot hold a symlink to a folder. It becomes a real folder, with a substitute for each file below
// the target: a stub for a library, a launcher for a program, a forwarding file for linker scripts, CMake and
// pkg-config, and a copy for anything else. The wheels of one tree share their folders, so each wheel also
// adds its own files to the folders that replace its siblings' symlinks.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/archive_limits.h"
#include "plugins/wheel/draft.h"

namespace rockpack::wheel {
namespace {

class Mirror {
 public:
  explicit Mirror(Draft& draft) : draft_(draft) {
    for (const sdk::Package& sibling : draft.siblings) {
      for (const sdk::File& file : sibling.files)
        originals_[file.archive_path] = draft.target_of(file, &sibling);
    }
    for (const sdk::File& file : draft.files) originals_[file.archive_path] = draft.target_of(file);
  }

  // Fills the folder `from` with substitutes for all that lies below `to`. `followed` lists the symlinks on
  // the way here. None is followed twice, so the recursion ends even for one such as include/foo -> . that
  // leads to a folder above it.
  void fill(const std::string& from, const std::string& to, sdk::Strings followed) {
    if (++steps_ > most_archive_entries) {
      throw sdk::Failure({.message = fmt::format("the symlinks of {} give {} too many names for a wheel",
                                                 draft_.payload.name, to),
                          .help = "list some of them under `omit:`"});
    }
    for (auto each = originals_.lower_bound(to); each != originals_.end() && each->first.starts_with(to);
         ++each) {
      const std::string path = from + each->first.substr(to.size());
      if (!originals_.contains(path) && made_.insert(path).second) add(path, each->first, each->second);
    }
    for (const auto& [link, target] : draft_.folder_links) {
      if (!link.starts_with(to) || link.starts_with(target) || std::ranges::count(followed, link) > 0)
        continue;
      followed.push_back(link);
      fill(from + link.substr(to.size()), target, followed);
      followed.pop_back();
    }
  }

 private:
  void add(const std::string& path, const std::string& original, const Target& target) {
    ++steps_;
    if (target.kind == Target::Kind::library) {
      // The stub gets its path as its SONAME, since the loader takes two libraries of one SONAME for the
      // same.
      draft_.make_stub(path, target).new_soname = path;
    } else if (target.kind == Target::Kind::program) {
      draft_.make_launcher(path, target);
    } else if (draft_.host.read(target.content, 0, linker_script_mark.size()) == linker_script_mark) {
      draft_.make_linker_script(path, target);
    } else if (path.ends_with(".cmake")) {
      // CMake and pkg-config files find the libraries relative to their own folder. A copy would find the
      // stubs, which cannot be linked against, so both kinds are made to lead to the original's folder.
      draft_.make(path,
                  fmt::format("include(\"${{CMAKE_CURRENT_LIST_DIR}}/{}\")\n", path_from(path, original)));
    } else if (path.ends_with(".pc")) {
      const std::string folder = "${pcfiledir}/" + path_from(path, fs::path(original).parent_path());
      draft_.make(path, replace_all(draft_.host.text(target.content), "${pcfiledir}", folder));
    } else {
      draft_.make(path, "", target.executable).content = target.content;
    }
  }

  Draft& draft_;
  std::map<std::string, Target> originals_;  // By path in the archive.
  std::set<std::string> made_;               // Two symlinks may lead to one path.
  uint64_t steps_ = 0;
};

}  // namespace

void fill_folder_links(Draft& draft) {
  if (draft.folder_links.empty()) return;
  Mirror mirror(draft);
  for (const auto& [link, target] : draft.folder_links) mirror.fill(link, target, {link});
}

}  // namespace rockpack::wheel
