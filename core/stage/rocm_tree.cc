#include "core/stage/rocm_tree.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/glob.h"
#include "base/process.h"
#include "base/text.h"

namespace rockpack {
namespace {

constexpr std::string_view devel_suffix = "-devel";

bool holds_rocm(const fs::path& folder) {
  return !children_matching(folder, "libamdhip64.so*").empty() ||
         !children_matching(folder, "libroc*.so*").empty();
}

}  // namespace

RocmTree::RocmTree(const fs::path& root) : root_((fs::absolute(root) / "").lexically_normal().parent_path()) {
  if (!fs::is_directory(root_)) {
    throw Error(Diagnostic{.message = fmt::format("the ROCm tree {} is not a folder", root.string()),
                           .help = "mend --rocm, `rocm:` or ROCM_PATH"},
                ExitCode::usage);
  }
  library_folders_ = {root_ / "lib"};
  for (const char* pattern :
       {"lib64", "lib/*-linux-gnu", "lib/rocm_sysdeps/lib", "lib/host-math/lib", "lib/llvm/lib"})
    std::ranges::move(expand_glob(root_ / pattern), std::back_inserter(library_folders_));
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
  return RocmTree(holds_rocm("/opt/rocm/lib") ? "/opt/rocm" : "/usr");
}

bool is_devel_component(const std::string& name) { return name.ends_with(devel_suffix); }

ComponentRule find_component(const std::string& name, const Rules& rules) {
  const std::string wanted =
      name.substr(0, name.size() - (is_devel_component(name) ? devel_suffix.size() : 0));
  ComponentRule merged;
  std::vector<std::string> known;
  for (const ComponentRule& rule : rules.components) {
    known.push_back(rule.name);
    if (to_lower(rule.name) != to_lower(wanted)) continue;
    merged.name = rule.name;
    std::ranges::copy(rule.libraries, std::back_inserter(merged.libraries));
    std::ranges::copy(rule.files, std::back_inserter(merged.files));
    std::ranges::copy(rule.devel, std::back_inserter(merged.devel));
  }
  if (!merged.name.empty()) return merged;
  const std::string nearest = nearest_spelling(wanted, known);
  throw Error(Diagnostic{.message = "there is no component " + name,
                         .notes = {"each of these also has a -devel form: " + join(known, ", ")},
                         .help = nearest.empty()
                                     ? "describe it under `rules: components:`"
                                     : fmt::format("did you mean {}?", nearest + name.substr(wanted.size()))},
              ExitCode::usage);
}

}  // namespace rockpack
