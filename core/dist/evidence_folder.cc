#include "core/dist/evidence_folder.h"

#include <algorithm>
#include <tuple>

#include "base/digest.h"
#include "base/file.h"
#include "core/dist/evidence_json.h"
#include "core/dist/evidence_search.h"
#include "core/dist/stored_files.h"
#include "formats/json.h"

namespace rockpack {
namespace {

std::vector<Evidence> runs_of(const std::vector<FoundEvidence>& files) {
  std::vector<Evidence> runs;
  for (const FoundEvidence& found : files) {
    if (!found.run) throw Error(found.problem);
    runs.push_back(*found.run);
  }
  std::ranges::stable_sort(runs, {},
                           [](const Evidence& run) { return std::tie(run.time, run.file, run.gpu); });
  return runs;
}

}  // namespace

void EvidenceFolder::add(const Evidence& run) const {
  if (path_.empty()) return;
  const std::string text = to_json_text(run);
  // It is named by its content, so that runners never choose one name for different runs.
  write_file(path_ / (evidence_name_start(run.file) +
                      to_hex(sha256(text)).substr(0, digits_in_evidence_name) + ".json"),
             text);
}

std::string EvidenceFolder::add_log(const fs::path& log, const fs::path& name) const {
  if (path_.empty()) return "";
  OutputFile copy(path_ / "logs" / name);
  copy.append(Content::of_file(log));
  copy.commit();
  return "logs" / name;
}

std::vector<Evidence> EvidenceFolder::read() const {
  std::vector<FoundEvidence> files;
  for (const fs::path& file : visible_children(path_))
    if (std::optional<FoundEvidence> found = read_if_evidence(file)) files.push_back(std::move(*found));
  return runs_of(files);
}

std::vector<Evidence> EvidenceFolder::read_at_any_depth() const { return runs_of(search_evidence(path_)); }

}  // namespace rockpack
