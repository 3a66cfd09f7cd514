// A symlink to a folder becomes a folder, with a stand-in for each file below its target. The wheels of one
// tree share their folders, so each also fills in its siblings' links with its own files.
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

  // `followed` has the links on the way here. None is followed twice, so a link to a folder above it ends.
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
      // Two libraries of one SONAME would be taken for each other.
      draft_.make_stub(path, target).new_soname = path;
    } else if (target.kind == Target::Kind::program) {
      draft_.make_launcher(path, target);
    } else if (draft_.host.read(target.content, 0, linker_script_mark.size()) == linker_script_mark) {
      draft_.make_linker_script(path, target);
    } else if (path.ends_with(".cmake")) {
      // These two find the libraries from where they lie, and a stub would not link.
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
  std::set<std::string> made_;               // Two links may lead to one path.
  uint64_t steps_ = 0;
};

}  // namespace

void fill_folder_links(Draft& draft) {
  if (draft.folder_links.empty()) return;
  Mirror mirror(draft);
  for (const auto& [link, target] : draft.folder_links) mirror.fill(link, target, {link});
}

}  // namespace rockpack::wheel
