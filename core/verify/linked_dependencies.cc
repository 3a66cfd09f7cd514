#include <algorithm>

#include "base/text.h"
#include "core/verify/virtual_environment.h"

namespace rockpack {
namespace {

// Whether a new file at `path` would lie in another environment, behind one of our symlinks.
bool is_behind_link(const fs::path& path, const fs::path& prefix) {
  const fs::path real_folder = fs::weakly_canonical(path.parent_path());
  return !is_contained_path((real_folder / "file").lexically_relative(prefix).string());
}

// The folder or file to symlink for one of a distribution's files. That is normally its top folder. A
// namespace package is entered instead, since other distributions may have their own parts in it.
std::string top_of(const std::string& file, const fs::path& root) {
  size_t end = file.find('/');
  for (int depth = 0; depth < 2 && end != std::string::npos; ++depth, end = file.find('/', end + 1)) {
    const std::string folder = file.substr(0, end);
    if (folder.find_first_of(".-") != std::string::npos || fs::exists(root / folder / "__init__.py")) break;
  }
  return file.substr(0, end);
}

}  // namespace

void LinkedDependencies::link(const fs::path& target, const fs::path& link) {
  std::error_code absent;
  const fs::path real = fs::canonical(target, absent);
  if (absent) return;
  link_tree(real, link);
  links_.emplace(real, link);
}

void LinkedDependencies::add(const InstalledPackage& package, const fs::path& prefix,
                             const fs::path& site_packages, Environment& environment) {
  // The virtual environment already provides the interpreter.
  if (package.is_conda() && package.identity.name == "python") return;

  std::set<std::string> tops;
  std::string last_top;
  // Whether each folder lies behind one of our symlinks. It is remembered, since a package has thousands of
  // files.
  std::map<fs::path, bool> closed_folders;
  for (const std::string& file : environment.contents(package).files) {
    // A distribution's commands and data lie above site-packages.
    if (const fs::path place = (site_packages / file).lexically_normal();
        !package.is_conda() && file.starts_with("../") &&
        is_contained_path(place.lexically_relative(prefix).string()) && !is_behind_link(place, prefix))
      link(package.root / file, place);
    if (!is_contained_path(file) || file.starts_with("__pycache__/")) continue;
    if (!package.is_conda()) {
      if (last_top.empty() || !file.starts_with(last_top + "/"))
        tops.insert(last_top = top_of(file, package.root));
    } else if (!file.ends_with(".pyc")) {
      const auto [folder, is_new] = closed_folders.try_emplace((prefix / file).parent_path());
      if (is_new) folder->second = is_behind_link(prefix / file, prefix);
      if (!folder->second) link(package.root / file, prefix / file);
    }
  }
  for (const std::string& top : tops)
    if (!is_behind_link(site_packages / top, prefix)) link(package.root / top, site_packages / top);
}

std::optional<fs::path> LinkedDependencies::link_to(const fs::path& real_path) const {
  for (fs::path path = real_path; path.has_relative_path(); path = path.parent_path()) {
    if (const auto found = links_.find(path); found != links_.end())
      return found->second.native() + real_path.native().substr(path.native().size());
  }
  return std::nullopt;
}

std::vector<fs::path> LinkedDependencies::files() const {
  std::vector<fs::path> all;
  for (const auto& [path, link] : links_) {
    all.push_back(path);
    if (fs::is_directory(path)) all.insert(all.end(), fs::recursive_directory_iterator(path), {});
  }
  return all;
}

void link_tree(const fs::path& target, const fs::path& link) {
  const fs::file_status there = fs::symlink_status(link);
  if (!fs::exists(there)) {
    fs::create_directories(link.parent_path());
    fs::create_symlink(target, link);
  } else if (fs::is_directory(there) && fs::is_directory(target)) {
    for (const fs::path& child : fs::directory_iterator(target)) link_tree(child, link / child.filename());
  }
}

}  // namespace rockpack
