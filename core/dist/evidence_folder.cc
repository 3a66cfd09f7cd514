#include "core/dist/evidence_folder.h"

#include "base/digest.h"
#include "base/file.h"
#include "core/dist/evidence_search.h"
#include "core/dist/stored_json.h"
#include "formats/json.h"

namespace rockpack {

fs::path EvidenceFolder::add(const Evidence& run) const {
  if (path_.empty()) return {};
  const std::string text = to_json_text(run);
  // It is named by its content, so that runners never choose one name for different runs.
  fs::path file = path_ / (evidence_name_start(run.file) +
                           to_hex(sha256(text)).substr(0, digits_in_evidence_name) + ".json");
  write_file(file, text);
  return file;
}

std::string EvidenceFolder::add_log(const fs::path& log, const fs::path& name) const {
  if (path_.empty()) return "";
  OutputFile copy(path_ / "logs" / name);
  copy.append(Content::of_file(log));
  copy.commit();
  return "logs" / name;
}

std::vector<Evidence> EvidenceFolder::read() const {
  std::vector<Evidence> runs;
  for (const FoundEvidence& found : search_evidence(path_)) {
    if (!found.run) throw Error(found.problem);
    runs.push_back(*found.run);
  }
  sort_evidence(runs);
  return runs;
}

}  // namespace rockpack
