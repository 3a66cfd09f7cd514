#include "base/glob.h"

#include <algorithm>

#include "base/text.h"

namespace rockpack {

bool is_glob(const std::string& text) { return text.find_first_of("*?[") != std::string::npos; }

std::vector<fs::path> children_matching(const fs::path& folder, const std::string& pattern) {
  std::vector<fs::path> matches;
  std::error_code no_folder;
  if (!fs::is_directory(folder.empty() ? "." : folder, no_folder)) return matches;
  for (const fs::directory_entry& child : fs::directory_iterator(folder.empty() ? "." : folder)) {
    const fs::path name = child.path().filename();
    if (matches_glob(pattern, name)) matches.push_back(folder / name);
  }
  std::ranges::sort(matches);
  return matches;
}

std::vector<fs::path> expand_glob(const fs::path& pattern) {
  std::vector<fs::path> matches{fs::path()};
  for (const fs::path& part : pattern) {
    if (part.empty()) continue;
    std::vector<fs::path> deeper;
    for (const fs::path& folder : matches) {
      std::error_code absent;
      if (fs::exists(fs::symlink_status(folder / part, absent))) {
        deeper.push_back(folder / part);
      } else if (is_glob(part)) {
        std::ranges::move(children_matching(folder, part), std::back_inserter(deeper));
      }
    }
    matches = std::move(deeper);
  }
  return matches;
}

}  // namespace rockpack
