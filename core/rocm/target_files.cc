// ROCm's libraries name their per-GPU files in these ways:
//   Tensile, hipBLASLt   TensileLibrary_lazy_gfx90a.dat, Kernels.so-000-gfx90a-xnack+.hsaco, gfx942/…
//   MIOpen               gfx942130.db.txt, where 130 counts compute units
//   AOTriton             amd-gfx942/…, amd-gfx110x/…
#include "core/rocm/target_files.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "core/rocm/layout.h"

namespace rockpack {
namespace {

struct Mention {
  std::string target;
  size_t length = 0;  // Its length in the file name, where a feature may be spelt "-xnack+".
};

// The longest known target that `text` begins with, and the features after it.
Mention mention_at_start(std::string_view text, const Rules& rules) {
  Mention mention;
  for (const GpuRule& gpu : rules.gpus)
    if (gpu.name.size() > mention.length && text.starts_with(gpu.name)) mention = {gpu.name, gpu.name.size()};
  if (mention.target.empty()) return mention;
  for (const std::string feature : {"sramecc+", "sramecc-", "xnack+", "xnack-"}) {
    const std::string_view rest = text.substr(mention.length);
    if (!rest.starts_with("-" + feature) && !rest.starts_with(":" + feature)) continue;
    mention.target += ":" + feature;
    mention.length += 1 + feature.size();
  }
  return mention;
}

// The target that a folder is named after. Empty unless the whole name is a target or one of AOTriton's
// groups.
std::string target_of_folder(std::string name, const Rules& rules) {
  const RocmLayout::Files& files = rocm_layout().files;
  if (name.starts_with(files.folder_prefix)) {
    name.erase(0, files.folder_prefix.size());
    if (matches_any_glob(files.folder_groups, name)) return name;
  }
  if (!name.starts_with("gfx")) return "";
  const Mention mention = mention_at_start(name, rules);
  // gfx1250v0 is a revision of gfx1250, and gfx1250-b0-a0 holds code that was translated between two
  // revisions.
  const std::string rest = name.substr(mention.length);
  return rest.empty() || matches_any_glob({"v[0-9]", "-[a-z][0-9]-[a-z][0-9]"}, rest) ? mention.target : "";
}

struct TargetFolder {
  std::string target;  // Empty if no folder above the file is named after one.
  std::string parent;  // The folder above that one, or else the file's own.
};

TargetFolder find_target_folder(const std::string& path, const Rules& rules) {
  TargetFolder found{"", path.substr(0, path.rfind('/') + 1)};
  for (size_t start = 0, end = path.find('/'); end != std::string::npos; end = path.find('/', start)) {
    std::string target = target_of_folder(path.substr(start, end - start), rules);
    if (!target.empty()) found = {std::move(target), path.substr(0, start)};
    start = end + 1;
  }
  return found;
}

}  // namespace

std::string file_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string> targets_in_path(const std::string& path, const Rules& rules) {
  std::vector<std::string> targets;
  const std::string name = file_name_of(path);
  for (size_t at = name.find("gfx"); at != std::string::npos; at = name.find("gfx", at + 1)) {
    const Mention mention = mention_at_start(std::string_view(name).substr(at), rules);
    if (mention.target.empty()) continue;
    // A target that runs on into more letters or digits is some other word, except in MIOpen's names.
    const bool runs_on = std::isalnum(static_cast<unsigned char>(name[at + mention.length]));
    if (!runs_on || is_tuning_data(name)) targets.push_back(mention.target);
  }
  if (targets.empty())
    if (TargetFolder folder = find_target_folder(path, rules); !folder.target.empty()) return {folder.target};
  return targets;
}

std::string folder_of_all_targets(const std::string& path, const Rules& rules) {
  const std::string folder = find_target_folder(path, rules).parent;
  return folder.empty() ? "./" : folder;
}

bool is_data_of(const LibraryRule& rule, const std::string& path) {
  return std::ranges::any_of(rule.data, [&](std::string_view data) {
    while (data.starts_with("../")) data.remove_prefix(3);
    if (data.ends_with('/')) data.remove_suffix(1);
    return matches_glob("*/" + std::string(data) + "/*", "/" + path + "/");
  });
}

bool is_target_data(const std::string& path, const Rules& rules) {
  const RocmLayout::Files& files = rocm_layout().files;
  const std::string name = file_name_of(path);
  if (matches_any_glob(files.sources, name)) return false;
  return matches_any_glob(files.per_gpu, name) ||
         std::ranges::any_of(rules.libraries,
                             [&](const LibraryRule& rule) { return is_data_of(rule, path); });
}

bool is_tuning_data(const std::string& path) {
  const RocmLayout::Texts& globs = rocm_layout().files.tuning;
  return matches_any_glob(globs, file_name_of(path)) || matches_any_glob(globs, "/" + path);
}

}  // namespace rockpack
