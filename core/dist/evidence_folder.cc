#include "core/dist/evidence_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"
#include "core/dist/evidence_json.h"
#include "core/dist/stored_files.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr size_t digits_in_name = 16;

std::vector<Evidence> read_runs(const std::vector<fs::path>& files) {
  const std::string own_name =
      "*." + replace_all(std::string(digits_in_name, 'x'), "x", "[0-9a-f]") + ".json";
  std::vector<Evidence> runs;
  for_each_document(files, evidence_kind, own_name, [&](const fs::path& file, const Json& json) {
    runs.push_back(evidence_from_json(json, file));
  });
  std::ranges::stable_sort(runs, {},
                           [](const Evidence& run) { return std::tie(run.time, run.file, run.gpu); });
  return runs;
}

}  // namespace

void EvidenceFolder::add(const Evidence& run) const {
  if (path_.empty()) return;
  const std::string text = to_json_text(run);
  // It is named by its content, so that runners never choose one name for different runs.
  write_file(path_ / fmt::format("{}.{}.json", percent_encode(run.file, "+").substr(0, 200),
                                 to_hex(sha256(text)).substr(0, digits_in_name)),
             text);
}

std::string EvidenceFolder::add_log(const fs::path& log, const fs::path& name) const {
  if (path_.empty()) return "";
  OutputFile copy(path_ / "logs" / name);
  copy.append(Content::of_file(log));
  copy.commit();
  return "logs" / name;
}

std::vector<Evidence> EvidenceFolder::read() const { return read_runs(visible_children(path_)); }

std::vector<Evidence> EvidenceFolder::read_at_any_depth() const {
  std::vector<fs::path> files;
  if (!fs::is_directory(path_)) return {};
  for (const fs::path& file :
       fs::recursive_directory_iterator(path_, fs::directory_options::skip_permission_denied))
    if (!file.filename().native().starts_with('.')) files.push_back(file);
  return read_runs(files);
}

}  // namespace rockpack
