#include "core/plan/install_path.h"

#include <algorithm>

namespace rockpack {

std::optional<std::string> install_path_of(Area area, const std::string& path, const Plan& plan) {
  const std::string folder = path + "/";
  std::optional<std::string> root;
  ptrdiff_t best = -1;
  for (const PackageFile& file : plan.files) {
    const StagedFile* staged = file.staged ? &plan.variant->graph()[*file.staged] : nullptr;
    if (!staged || staged->area != area) continue;
    if (staged->path == path) return file.install_path;
    const ptrdiff_t shared = std::ranges::mismatch(staged->path, folder).in2 - folder.begin();
    if (shared <= best || !file.install_path.ends_with(staged->path)) continue;
    best = shared;
    root = file.install_path.substr(0, file.install_path.size() - staged->path.size());
  }
  return root ? std::optional(*root + path) : std::nullopt;
}

std::string path_between(const std::string& file, const std::string& target) {
  const fs::path root = "/";
  return (root / target).lexically_relative((root / file).parent_path());
}

}  // namespace rockpack
