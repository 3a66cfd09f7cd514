#include "core/verify/linked_dependencies.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/wheel_file.h"

namespace rockpack {
namespace {

// conda-meta holds NAME-VERSION-BUILD.json for each package.
std::map<std::string, fs::path> conda_records(const fs::path& environment) {
  std::map<std::string, fs::path> records;
  for (const fs::path& file : fs::directory_iterator(environment / "conda-meta")) {
    if (file.extension() != ".json") continue;
    const std::string stem = file.stem();
    records[normalize_project_name(stem.substr(0, stem.rfind('-', stem.rfind('-') - 1)))] = file;
  }
  return records;
}

void borrow(const fs::path& target, const fs::path& link, Borrowed& borrowed) {
  std::error_code absent;
  const fs::path real = fs::canonical(target, absent);
  if (absent) return;
  link_tree(real, link);
  borrowed.paths.insert(real);
}

// Whether a new file at `path` would lie in another environment, behind one of our links.
bool is_behind_link(const fs::path& path, const fs::path& prefix) {
  const fs::path real_folder = fs::weakly_canonical(path.parent_path());
  return !is_contained_path((real_folder / "file").lexically_relative(prefix).string());
}

}  // namespace

bool Borrowed::holds(const fs::path& real_path) const {
  for (fs::path path = real_path; path.has_relative_path(); path = path.parent_path())
    if (paths.contains(path)) return true;
  return false;
}

std::vector<fs::path> Borrowed::files() const {
  std::vector<fs::path> all(paths.begin(), paths.end());
  for (const fs::path& path : paths)
    if (fs::is_directory(path)) all.insert(all.end(), fs::recursive_directory_iterator(path), {});
  return all;
}

void link_tree(const fs::path& target, const fs::path& link) {
  const fs::file_status there = fs::symlink_status(link);
  if (!fs::exists(there)) {
    fs::create_directories(link.parent_path());
    fs::create_symlink(target, link);
  } else if (fs::is_directory(there) && fs::is_directory(target)) {
    for (const fs::path& entry : fs::directory_iterator(target)) link_tree(entry, link / entry.filename());
  }
}

void borrow_distributions(const Python& python, const std::vector<std::string>& names,
                          const std::set<std::string>& installed, const fs::path& site_packages,
                          Borrowed& borrowed) {
  for (const auto& [name, paths] : locate_distributions(python, names)) {
    if (installed.contains(name)) continue;
    borrowed.names.insert(name);
    for (const fs::path& path : paths) borrow(path, site_packages / path.filename(), borrowed);
  }
}

void borrow_conda_packages(const fs::path& environment, std::vector<std::string> names,
                           const std::set<std::string>& installed, const fs::path& prefix,
                           Borrowed& borrowed) {
  std::map<std::string, fs::path> records = conda_records(environment);
  while (!names.empty()) {
    const std::string name = normalize_project_name(names.back());
    names.pop_back();
    const auto record = records.extract(name);
    if (record.empty() || installed.contains(name)) continue;
    const Json package = Json::parse(read_file(record.mapped()), nullptr, false);
    if (!package.is_object()) throw Error(record.mapped().string() + " is damaged");
    borrowed.names.insert(name);
    for (const std::string& requirement : package.value("depends", std::vector<std::string>{}))
      names.push_back(requirement.substr(0, requirement.find_first_of(" =<>!~[")));
    // The virtual environment already stands for it.
    if (name == "python") continue;

    // Headers and modules come by the thousand, so each folder is judged once.
    std::map<fs::path, bool> closed_folders;
    for (const std::string& file : package.value("files", std::vector<std::string>{})) {
      if (!is_contained_path(file) || file.ends_with(".pyc")) continue;
      const fs::path link = prefix / file;
      const auto [folder, is_new] = closed_folders.try_emplace(link.parent_path());
      if (is_new) folder->second = is_behind_link(link, prefix);
      if (!folder->second) borrow(environment / file, link, borrowed);
    }
  }
}

}  // namespace rockpack
