// Every file that a package, its siblings and its dependencies install, by path.
#pragma once

#include "core/check/subject.h"

namespace rockpack {

struct InstalledFile {
  std::string path;                            // Relative to the prefix.
  const PackageFile* shipped = nullptr;        // Set if the package or a sibling has the file.
  const DependencyFile* dependency = nullptr;  // Set otherwise.

  Content content() const { return shipped ? shipped->content : Content::of_file(dependency->on_disk); }
};

class InstalledFiles {
 public:
  // A symlink counts as what it leads to, and one that leads nowhere is left out.
  InstalledFiles(const Subject& subject, const DependencyFiles& dependencies);

  const std::map<std::string, InstalledFile>& all() const { return files_; }
  // The files that a glob names, and those in the folders that it names. `*` also matches `/`.
  std::vector<const InstalledFile*> under(const std::string& glob) const;

 private:
  std::map<std::string, InstalledFile> files_;
};

}  // namespace rockpack
