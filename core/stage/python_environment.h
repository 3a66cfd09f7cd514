// The libraries that installed Python distributions own, read from their RECORD files.
#pragma once

#include <map>
#include <optional>

#include "core/model/payload.h"

namespace rockpack {

// A file of another package.
struct OwnedFile {
  Dependency owner;
  fs::path root;     // Its site-packages or conda prefix.
  std::string path;  // Relative to that.
};

// Found from the interpreter's path, without running it. With no interpreter named, that of `python3`.
std::vector<fs::path> site_packages_of(const fs::path& python);

class PythonDistributions {
 public:
  explicit PythonDistributions(fs::path python) : python_(std::move(python)) {}

  // The distribution that owns a library, in whatever environment it lies.
  std::optional<OwnedFile> owner_of(const fs::path& library);
  // The libraries of that name in one site-packages.
  std::vector<OwnedFile> named(const std::string& name, const fs::path& site_packages);
  // Those in the interpreter's environment.
  std::vector<OwnedFile> named(const std::string& name);

 private:
  fs::path python_;
  std::map<fs::path, std::multimap<std::string, OwnedFile>> libraries_;  // By site-packages, then name.
};

}  // namespace rockpack
