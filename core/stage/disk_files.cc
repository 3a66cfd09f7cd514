#include "core/stage/disk_files.h"

#include <algorithm>

#include "base/glob.h"
#include "base/interrupt.h"
#include "base/text.h"

namespace rockpack {
namespace {

struct Walk {
  StagedPackage& package;
  Area area;
  Reason reason;
  Symlinks symlinks;
  // The folders being walked. Following a symlink back into one would never end.
  std::vector<fs::path> open_folders;

  // Only the last part of `source` may be a symlink.
  void add(const fs::path& source, const fs::path& path) {
    throw_if_interrupted();
    if (matches_any_glob(package.config().omit, path)) return;
    const fs::file_status status = fs::symlink_status(source);
    if (fs::is_directory(status)) {
      add_folder(source, path);
    } else if (const fs::path real = symlinks == Symlinks::keep ? hard_linked_library(source) : fs::path();
               !real.empty()) {
      package.add(
          {.area = area, .path = path, .link_target = real.filename(), .reason = reason, .source = real});
    } else if (!fs::is_symlink(status)) {
      package.add({.area = area,
                   .path = path,
                   .content = Content::of_file(source),
                   .executable = (status.permissions() & fs::perms::owner_exec) != fs::perms::none,
                   .reason = reason,
                   .source = source});
    } else if (symlinks == Symlinks::keep) {
      package.add({.area = area,
                   .path = path,
                   .link_target = fs::read_symlink(source),
                   .reason = reason,
                   .source = source});
    } else if (std::error_code leads_nowhere; fs::exists(source, leads_nowhere)) {
      add(fs::canonical(source), path);
    }
  }

  void add_folder(const fs::path& folder, const fs::path& path) {
    if (std::ranges::count(open_folders, folder) > 0) return;
    open_folders.push_back(folder);
    for (const fs::path& child : children_matching(folder, "*")) add(child, path / child.filename());
    open_folders.pop_back();
  }
};

}  // namespace

fs::path hard_linked_library(const fs::path& file) {
  const std::string name = file.filename();
  if (!matches_any_glob({"*.so", "*.so.*"}, name) || !fs::is_regular_file(fs::symlink_status(file)) ||
      fs::hard_link_count(file) < 2)
    return {};
  fs::path longest = file;
  for (const fs::path& other : children_matching(file.parent_path(), name + ".*")) {
    if (other.native().size() > longest.native().size() && !fs::is_symlink(other) &&
        fs::equivalent(other, file))
      longest = other;
  }
  return longest == file ? fs::path() : longest;
}

void add_from_disk(StagedPackage& package, const fs::path& source, Area area, const fs::path& path,
                   const Reason& reason, Symlinks symlinks) {
  std::error_code leads_nowhere;
  const fs::path absolute = fs::absolute(source);
  const fs::path start = fs::is_directory(absolute, leads_nowhere)
                             ? fs::canonical(absolute)
                             : fs::canonical(absolute.parent_path()) / absolute.filename();
  fs::path normal = path.lexically_normal();
  if (!normal.has_filename()) normal = normal.parent_path();
  Walk{package, area, reason, symlinks}.add(start, normal == "." ? fs::path() : normal);
}

}  // namespace rockpack
