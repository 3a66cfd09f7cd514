#include "core/model/package.h"

#include <algorithm>

#include "base/error.h"
#include "core/model/format_info.h"
#include "formats/conda_spec.h"

namespace rockpack {

std::optional<std::string> Package::path_in_site_packages(const PackageFile& file) const {
  if (site_packages.empty() || !file.install_path.starts_with(site_packages + "/")) return std::nullopt;
  return file.install_path.substr(site_packages.size() + 1);
}

std::string Package::path_beside(const Package& other, const PackageFile& file) const {
  const std::optional<std::string> inside = path_in_site_packages(file);
  return inside && !other.site_packages.empty() ? other.site_packages + "/" + *inside : file.install_path;
}

bool Package::has_device_code() const { return std::ranges::any_of(files, &PackageFile::has_device_code); }

uint64_t Package::installed_size() const {
  uint64_t size = 0;
  for (const PackageFile& file : files) size += file.content.size();
  return size;
}

std::vector<const PackageFile*> Package::largest_files(size_t count) const {
  std::vector<const PackageFile*> largest;
  for (const PackageFile& file : files) largest.push_back(&file);
  std::ranges::stable_sort(largest, std::greater(),
                           [](const PackageFile* file) { return file->content.size(); });
  largest.resize(std::min(largest.size(), count));
  return largest;
}

Requirement parse_requirement(const std::string& text, DependencyKind kind) {
  if (kind == DependencyKind::conda) return parse_conda_spec(text);
  try {
    return parse_requirement(text);
  } catch (const Error&) {
    if (kind == DependencyKind::python) throw;
    return parse_conda_spec(text);
  }
}

std::map<std::string, size_t> libraries_by_name(const Package& package) {
  std::map<std::string, size_t> libraries;
  for (size_t i = 0; i < package.files.size(); ++i) {
    const PackageFile& file = package.files[i];
    if (!file.elf || file.elf->kind != ElfKind::shared_library) continue;
    libraries[fs::path(file.archive_path).filename()] = i;
    if (!file.elf->soname.empty()) libraries.emplace(file.elf->soname, i);
  }
  for (const PackageFile& file : package.files) {
    const auto target = libraries.find(fs::path(file.link_target).filename());
    if (target != libraries.end()) libraries.emplace(fs::path(file.archive_path).filename(), target->second);
  }
  return libraries;
}

}  // namespace rockpack
