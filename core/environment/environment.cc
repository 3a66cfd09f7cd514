#include "core/environment/environment.h"

#include <algorithm>
#include <cstring>

#include "base/file.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/text.h"
#include "core/environment/system_packages.h"

namespace rockpack {

const std::vector<InstalledPackage>& Environment::packages_in(const fs::path& root, DependencyKind kind) {
  const std::lock_guard lock(mutex_);
  const auto [known, is_new] = packages_.try_emplace({root, kind});
  if (is_new)
    known->second = kind == DependencyKind::conda ? list_conda_packages(root) : list_distributions(root);
  return known->second;
}

SearchPath Environment::search_path(const PythonAbi& wanted, const fs::path& rocm) {
  const std::optional<Python> python = pythons_.find(wanted);
  SearchPath search;
  if (python && wanted.accepts(python->version))
    search = {.site_packages = python->import_folders, .python = python->version};
  for (const fs::path& folder :
       {rocm, python ? python->base_prefix : fs::path(), fs::path(environment_variable("CONDA_PREFIX"))})
    if (is_conda_prefix(folder)) add_once(search.conda_prefixes, fs::canonical(folder));
  return search;
}

const InstalledPackage* Environment::find(const std::string& name, DependencyKind kind,
                                          const SearchPath& search) {
  if (kind == DependencyKind::unstated) {
    const InstalledPackage* distribution = find(name, DependencyKind::python, search);
    return distribution ? distribution : find(name, DependencyKind::conda, search);
  }
  const std::string wanted = normalize_project_name(name);
  for (const fs::path& root : kind == DependencyKind::conda ? search.conda_prefixes : search.site_packages) {
    for (const InstalledPackage& package : packages_in(root, kind))
      if (normalize_project_name(package.identity.name) == wanted) return &package;
  }
  return nullptr;
}

const InstalledPackage::Contents& Environment::contents(const InstalledPackage& package) {
  const std::lock_guard lock(mutex_);
  if (!contents_.contains(&package))
    contents_.emplace(&package,
                      package.is_conda() ? read_conda_package(package) : read_distribution(package));
  return contents_.at(&package);
}

// A quick test of whether the package's record mentions `path` at all. A large environment has tens of
// megabytes of records, so only those that pass are parsed.
bool Environment::may_own(const InstalledPackage& package, const std::string& path) {
  const std::lock_guard lock(mutex_);
  const auto [known, is_new] = file_lists_.try_emplace(&package);
  std::string& text = known->second;
  if (is_new && fs::is_regular_file(package.file_list)) text = read_file(package.file_list);
  // JSON and CSV may escape quotes, backslashes and non-ASCII characters, so only the part of the path before
  // the first of those is searched for.
  const auto plain_end =
      std::ranges::find_if(path, [](unsigned char c) { return c > '~' || c == '"' || c == '\\'; });
  return !text.empty() && memmem(text.data(), text.size(), path.data(), plain_end - path.begin()) != nullptr;
}

std::vector<OwnedFile> Environment::files_named(const std::string& name, const fs::path& site_packages) {
  std::vector<OwnedFile> files;
  for (const InstalledPackage& package : packages_in(site_packages, DependencyKind::python)) {
    if (!may_own(package, name)) continue;
    for (const std::string& path : contents(package).files)
      if (std::string_view(path).substr(path.rfind('/') + 1) == name) files.push_back({&package, path});
  }
  return files;
}

std::vector<OwnedFile> Environment::files_matching(const std::string& glob, const fs::path& site_packages) {
  // Filter the records by the glob's longest part without wildcards, which rules out the most.
  const std::vector<std::string> parts = split(glob.substr(0, glob.find('[')), "*?");
  const std::string plain = parts.empty() ? "" : std::ranges::max(parts, {}, &std::string::size);
  std::vector<OwnedFile> files;
  for (const InstalledPackage& package : packages_in(site_packages, DependencyKind::python)) {
    if (!may_own(package, plain)) continue;
    for (const std::string& path : contents(package).files)
      if (path.find(plain) != std::string::npos && matches_glob(glob, path))
        files.push_back({&package, path});
  }
  return files;
}

// The search by SONAME is for pytorch.org's wheels, whose file libamdhip64.so has the SONAME
// libamdhip64.so.7.
std::vector<OwnedFile> Environment::libraries_named(const std::string& name, const fs::path& site_packages) {
  std::vector<OwnedFile> files = files_named(name, site_packages);
  const size_t suffix = name.find(".so.");
  if (!files.empty() || suffix == std::string::npos) return files;
  files = files_matching("*" + name.substr(0, suffix) + ".so*", site_packages);
  std::erase_if(files, [&](const OwnedFile& file) {
    const fs::path path = site_packages / file.path;
    return !fs::is_regular_file(path) || !is_elf(Content::of_file(path)) ||
           read_elf(Content::of_file(path), path).soname != name;
  });
  return files;
}

std::optional<fs::path> site_packages_of(const fs::path& file) {
  for (fs::path folder = fs::canonical(file.parent_path()); folder.has_relative_path();
       folder = folder.parent_path())
    if (folder.filename() == "site-packages" || folder.filename() == "dist-packages") return folder;
  return std::nullopt;
}

std::optional<OwnedFile> Environment::distribution_owning(const fs::path& file) {
  const fs::path real = fs::canonical(file.parent_path()) / file.filename();
  for (auto folder = site_packages_of(real); folder; folder = site_packages_of(*folder)) {
    for (const OwnedFile& owned : files_named(real.filename(), *folder))
      if (*folder / owned.path == real) return owned;
  }
  return std::nullopt;
}

std::optional<OwnedFile> Environment::conda_package_owning(const fs::path& real_path) {
  const std::optional<fs::path> prefix = conda_prefix_of(real_path);
  if (!prefix) return std::nullopt;
  const std::string path = real_path.lexically_relative(*prefix);
  for (const InstalledPackage& package : packages_in(*prefix, DependencyKind::conda)) {
    std::unique_lock lock(mutex_);
    const bool is_read = contents_.contains(&package);
    lock.unlock();
    const bool is_worth_reading = is_read || may_own(package, path);
    if (is_worth_reading && std::ranges::binary_search(contents(package).files, path))
      return OwnedFile{&package, path};
  }
  return std::nullopt;
}

std::map<fs::path, std::shared_ptr<const Origin>> Environment::origins_of(
    const std::set<fs::path>& real_paths) {
  Origins origins = system_origins(real_paths, reporter_);
  for (const fs::path& path : real_paths)
    if (const std::optional<OwnedFile> file = conda_package_owning(path))
      origins[path] = contents(*file->owner).origin;
  return origins;
}

}  // namespace rockpack
