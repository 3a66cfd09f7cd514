#include "core/check/device_files.h"

#include <algorithm>

#include "base/text.h"
#include "core/rocm/device_code.h"

namespace rockpack {

void DeviceFiles::add(std::string path, std::shared_ptr<const DeviceCode> code) {
  files.push_back({std::move(path), code.get()});
  kept_.push_back(std::move(code));
}

std::set<std::string> DeviceFiles::archive_globs() const {
  std::set<std::string> globs;
  for (const DeviceFile& library : files)
    for (const std::string& glob : kpack_globs_of(library)) globs.insert(glob);
  return globs;
}

void DeviceFiles::add_archive(const std::string& path, const Content& content, const Rules& rules) {
  if (std::ranges::count(files, path, &DeviceFile::path) > 0) return;
  if (auto code = read_device_code(path, content, nullptr, rules)) add(path, std::move(code));
}

void DeviceFiles::add_archives(const SimulatedInstall& install) {
  for (const std::string& glob : archive_globs())
    for (const InstalledFile* archive : install.files.under(glob))
      add_archive(archive->path, archive->content(), install.rules);
}

void DeviceFiles::add_packages(const SimulatedInstall& install) {
  for (const Package* package : install.subject.packages())
    for (const PackageFile& file : package->files)
      if (file.device_code) add(package->path_beside(install.package, file), file.device_code);
  add_archives(install);
}

std::vector<CoverageRow> installed_coverage(const SimulatedInstall& install) {
  DeviceFiles list;
  list.add_packages(install);
  return coverage_rows(list.files, install.rules);
}

std::string targets_of(const CoverageRow& row) {
  std::vector<std::string> targets;
  for (const auto& [target, bytes] : row.bytes_by_target) targets.push_back(target);
  return targets.empty() ? "none for any GPU" : join(targets, ", ");
}

}  // namespace rockpack
