// Finds rockpack's own JSON documents among other files. See stored_json.h.
#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "core/dist/stored_json.h"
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

std::string read_if_document(const fs::path& file, std::string_view kind, bool has_own_name) {
  constexpr uint64_t most_bytes = 256'000'000;
  const bool is_too_large = fs::file_size(file) > most_bytes;
  if (!has_own_name && (is_too_large || !Content::of_file(file).contains(kind))) return "";
  if (is_too_large) throw Error(file.string() + " is over the limit of " + format_size(most_bytes));
  return read_file(file);
}

void for_each_document(const std::vector<fs::path>& files, std::string_view kind, const std::string& own_name,
                       const std::function<void(const fs::path&, const Json&)>& use) {
  for (const fs::path& file : files) {
    if (file.extension() != ".json" || fs::is_directory(file)) continue;
    const bool has_own_name = matches_glob(own_name, file.filename());
    std::string text;
    try {
      text = read_if_document(file, kind, has_own_name);
      require_shallow_json(text, file);
    } catch (const std::runtime_error&) {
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
