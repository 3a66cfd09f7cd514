// A package as its user gets it, whether it is still a plan or was installed from an archive.
#pragma once

#include "core/model/format_info.h"
#include "core/model/graph.h"

namespace rockpack {

// One archive of a build or of a dist.
enum class ArtifactId : uint32_t {};

struct PackageFile {
  std::string archive_path;
  std::string install_path;  // Relative to the environment's prefix.
  Content content;
  bool executable = false;
  std::string link_target;  // For a symlink.
  std::shared_ptr<const ElfInfo> elf;
  std::shared_ptr<const DeviceCode> device_code;
  // Device code in the file's byte arrays, which is never thinned or split.
  std::shared_ptr<const DeviceCode> embedded_code;

  // The rest is for plans only.
  std::optional<FileId> staged;  // None for a file that the format made.
  std::vector<LibraryUse> uses;  // The libraries that its RPATH has to reach.
  std::string new_soname;  // Set if the format renames it. The files that link to it are edited to match.

  bool has_device_code() const { return device_code || embedded_code; }
};

struct Package {
  std::string format;
  std::string name;
  std::string version;  // In the format's spelling.
  Platform platform;
  PythonAbi python;
  DependencyKind dependencies = DependencyKind::unstated;
  std::vector<std::string> requirements;  // In the format's spelling.
  // The names in `requirements`, except those that only an extra requires.
  std::vector<std::string> required_names;
  // The site-packages folder, relative to the prefix. If the package suits several Pythons, the version in
  // this path is only an example.
  std::string site_packages;
  std::vector<PackageFile> files;
  std::vector<GpuSpec> gpus;  // The GPUs that it is built for, as far as its plan or its record says.

  // The file's path relative to site-packages, or none if it lies elsewhere.
  std::optional<std::string> path_in_site_packages(const PackageFile& file) const;
  // Where one of its files lies if it is installed beside `other`. The two may have been planned for
  // different Pythons, but an environment has one site-packages.
  std::string path_beside(const Package& other, const PackageFile& file) const;
  bool has_device_code() const;
  uint64_t installed_size() const;
  std::vector<const PackageFile*> largest_files(size_t count) const;
};

// Maps each name by which the loader can find one of the package's libraries (its file name, its SONAME or a
// symlink's name) to the library's index in `files`.
std::map<std::string, size_t> libraries_by_name(const Package& package);

// A package that has been installed from its archive, so that its files' content is on disk under the prefix.
struct Installation : Package {
  std::vector<std::string> problems;  // Where the archive and its own list of files disagree.
};

}  // namespace rockpack
