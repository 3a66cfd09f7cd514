#include "core/dist/stored_files.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/json_nesting.h"

namespace rockpack {

std::vector<fs::path> visible_children(const fs::path& folder) {
  std::vector<fs::path> children;
  std::error_code closed;
  if (!fs::is_directory(folder, closed)) return children;
  for (const fs::path& child : fs::directory_iterator(folder))
    if (!child.filename().native().starts_with('.')) children.push_back(child);
  std::ranges::sort(children);
  return children;
}

void for_each_document(const std::vector<fs::path>& files, std::string_view kind, const std::string& own_name,
                       const std::function<void(const fs::path&, const Json&)>& use) {
  for (const fs::path& file : files) {
    if (file.extension() != ".json" || fs::is_directory(file)) continue;
    const bool has_own_name = matches_glob(own_name, file.filename());
    std::string text;
    try {
      text = read_file(file);
      require_shallow_json(text, file);
    } catch (const Error&) {
      throw_if_interrupted();
      // Another process may have removed it since the folder was listed.
      if (has_own_name && fs::exists(fs::symlink_status(file))) throw;
      continue;
    }
    const Json document = Json::parse(text, nullptr, false);
    if (has_own_name || (document.is_object() && document.value("kind", Json()) == kind)) use(file, document);
  }
}

}  // namespace rockpack
