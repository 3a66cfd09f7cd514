#include "core/stage/rocm_tree.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/glob.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/text.h"
#include "core/rocm/layout.h"

namespace rockpack {
namespace {

bool holds_rocm(const fs::path& folder) {
  return std::ranges::any_of(rocm_layout().tree.markers, [&](const std::string& marker) {
    return !children_matching(folder, marker).empty();
  });
}

}  // namespace

RocmTree::RocmTree(const fs::path& root) : root_((fs::absolute(root) / "").lexically_normal().parent_path()) {
  if (!fs::is_directory(root_)) {
    throw Error(Diagnostic{.message = fmt::format("the ROCm tree {} is not a folder", root.string()),
                           .help = "fix --rocm, `rocm:` or ROCM_PATH"},
                ExitCode::usage);
  }
  for (const std::string& pattern : rocm_layout().tree.library_folders)
    append(library_folders_, expand_glob(root_ / pattern));
  if (library_folders_.empty()) library_folders_ = {root_ / rocm_layout().tree.library_folders.front()};
  const auto own = std::ranges::find_if(library_folders_, holds_rocm);
  if (own != library_folders_.end()) std::rotate(library_folders_.begin(), own, own + 1);
}

std::vector<fs::path> RocmTree::expand(const std::string& pattern) const {
  return expand_glob(root_ /
                     replace_all(pattern, "{lib}", library_folder().lexically_relative(root_).string()));
}

std::optional<RocmTree> named_rocm_tree(const Config& config) {
  const fs::path root = config.rocm.empty() ? fs::path(environment_variable("ROCM_PATH")) : config.rocm;
  return root.empty() ? std::nullopt : std::optional(RocmTree(root));
}

RocmTree rocm_tree_for_components(const Config& config) {
  if (const std::optional<RocmTree> named = named_rocm_tree(config)) return *named;
  const std::vector<std::string>& roots = rocm_layout().tree.roots;
  for (const std::string& root : roots)
    if (fs::is_directory(root) && holds_rocm(RocmTree(root).library_folder())) return RocmTree(root);
  return RocmTree(roots.back());
}

}  // namespace rockpack
