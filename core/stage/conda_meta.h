// Which conda package installed a file, from its prefix's conda-meta.
#pragma once

#include <map>
#include <optional>

#include "core/stage/python_environment.h"

namespace rockpack {

std::optional<fs::path> conda_prefix_of(const fs::path& file);

struct CondaFile : OwnedFile {
  std::shared_ptr<const Origin> origin;
};

class CondaPackages {
 public:
  std::optional<CondaFile> owner_of(const fs::path& real_path);

 private:
  struct Record {
    std::string text;  // Parsed only once a file is found in it: a large prefix has tens of megabytes.
    fs::path path;
    std::optional<CondaFile> parsed;
  };
  std::map<fs::path, std::vector<Record>> records_;  // By prefix.
};

}  // namespace rockpack
