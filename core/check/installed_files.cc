#include "core/check/installed_files.h"

#include "base/text.h"

namespace rockpack {

InstalledFiles::InstalledFiles(const Subject& subject, const DependencyFiles& dependencies) {
  std::map<std::string, std::string> links;
  for (const Package* package : subject.packages()) {
    for (const PackageFile& file : package->files) {
      const std::string path = package->path_beside(*subject.package, file);
      if (file.link_target.empty()) {
        files_.emplace(path, InstalledFile{path, &file});
      } else {
        links[path] = (fs::path(path).parent_path() / file.link_target).lexically_normal();
      }
    }
  }
  for (const auto& [path, file] : dependencies.files)
    files_.emplace(path, InstalledFile{path, nullptr, &file});

  // One symlink may lead through another, so this takes rounds until none is resolved. Each symlink is
  // resolved at most once, so a loop of them cannot make it go on forever.
  const auto follow = [&](const auto& link) {
    std::string target = link.second;
    if (target.ends_with('/')) target.pop_back();
    std::vector<InstalledFile> reached;
    for (auto it = files_.lower_bound(target); it != files_.end() && it->first.starts_with(target); ++it) {
      const std::string rest = it->first.substr(target.size());
      if (rest.empty() || rest.front() == '/')
        reached.push_back({link.first + rest, it->second.shipped, it->second.dependency});
    }
    for (const InstalledFile& file : reached) files_.emplace(file.path, file);
    return !reached.empty();
  };
  for (size_t followed = 1; followed > 0;) followed = std::erase_if(links, follow);
}

std::vector<const InstalledFile*> InstalledFiles::under(const std::string& glob) const {
  const std::string start = glob.substr(0, glob.find_first_of("*?["));
  const std::vector<std::string> globs = {glob, glob + "/*"};
  std::vector<const InstalledFile*> found;
  for (auto it = files_.lower_bound(start); it != files_.end() && it->first.starts_with(start); ++it)
    if (matches_any_glob(globs, it->first)) found.push_back(&it->second);
  return found;
}

}  // namespace rockpack
