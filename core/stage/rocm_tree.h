// A ROCm installation: /opt/rocm, a TheRock build, Debian's /usr or a conda prefix.
#pragma once

#include <optional>

#include "core/config/config.h"

namespace rockpack {

class RocmTree {
 public:
  explicit RocmTree(const fs::path& root);

  const fs::path& root() const { return root_; }
  // Where ROCm's own libraries are.
  const fs::path& library_folder() const { return library_folders_.front(); }
  // That folder, followed by the folders of the other projects' libraries that the tree brings along.
  const std::vector<fs::path>& library_folders() const { return library_folders_; }
  // A glob relative to the root, in which `{lib}` is the library folder.
  std::vector<fs::path> expand(const std::string& pattern) const;

 private:
  fs::path root_;
  std::vector<fs::path> library_folders_;
};

// The tree that --rocm, `rocm:` or $ROCM_PATH names.
std::optional<RocmTree> named_rocm_tree(const Config& config);
// The named tree, or else the first of the usual places that has ROCm installed.
RocmTree rocm_tree_for_components(const Config& config);

}  // namespace rockpack
