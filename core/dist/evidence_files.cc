#include "core/dist/evidence_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "core/dist/stored_json.h"
#include "core/dist/upgrade.h"
#include "formats/json.h"
#include "formats/json_nesting.h"

namespace rockpack {
namespace {

// Whether the file is named as rockpack names evidence. This also accepts the names that copies get, such as
// "NAME (1).json" and "NAME.json.~1~".
bool has_own_name(const fs::path& file) {
  static const std::string glob =
      "*." + replace_all(std::string(digits_in_evidence_name, 'x'), "x", "[0-9a-f]") + "[!0-9a-z]*";
  return matches_glob(glob, file.filename());
}

bool contains(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

// `seen` ends the loops that symlinks can make. A folder that cannot be read is reported, since it may hold a
// failure.
void search(const fs::path& folder, std::set<fs::path>& seen, std::vector<FoundEvidence>& found) {
  std::error_code closed;
  if (!seen.insert(fs::canonical(folder, closed)).second) return;
  const std::set<fs::path> children(fs::directory_iterator(folder, closed), {});
  const std::string name = folder.filename();
  if (closed && name != "lost+found" && !name.starts_with('.'))
    found.push_back({folder, {}, fmt::format("cannot read {}: {}", folder.string(), closed.message())});
  for (const fs::path& child : children) {
    if (fs::is_directory(child, closed)) {
      search(child, seen, found);
    } else if (std::optional<FoundEvidence> file = read_if_evidence(child)) {
      found.push_back(std::move(*file));
    } else if (has_own_name(child) && !fs::exists(fs::symlink_status(child, closed))) {
      // The file has vanished since the folder was listed, because a run that is under way has stored itself
      // under a new name. The folder is listed again to find it.
      seen.erase(fs::canonical(folder, closed));
      return search(folder, seen, found);
    }
  }
}

bool is_about(const FoundEvidence& found, const ArtifactRecord& record) {
  if (found.run) return found.run->sha256 == record.archive.sha256 || found.run->file == record.file_name();
  return found.path.filename().native().starts_with(evidence_name_start(record.file_name())) ||
         contains(found.text, '"' + record.file_name() + '"');
}

// The builds of --each-gpu can share a file name and even their bytes, so one piece of evidence can match
// several of them. It belongs to the build in whose GPU folder it lies.
bool belongs_to_another(const FoundEvidence& found, const fs::path& dist, const ArtifactRecord& record,
                        const std::vector<const ArtifactRecord*>& claimants) {
  // A failure at the gpu level counts for every such build. It names its own GPU and siblings, and the gate
  // applies it only where those match.
  if (found.run && is_failure(outcome_of(*found.run, Level::gpu))) return false;
  const fs::path inside = found.path.lexically_relative(dist);
  const auto lies_with = [&](const ArtifactRecord* each) {
    const bool has_other_bytes = found.run && found.run->sha256 != each->archive.sha256;
    return !has_other_bytes && std::ranges::count(inside, fs::path(each->gpu_folder)) > 0;
  };
  return !lies_with(&record) && std::ranges::any_of(claimants, lies_with);
}

}  // namespace

std::string evidence_name_start(const std::string& archive_name) {
  return percent_encode(archive_name, "+").substr(0, 200) + ".";
}

std::optional<FoundEvidence> read_if_evidence(const fs::path& file) {
  const std::string name = file.filename();
  std::error_code absent;
  if (name.starts_with('.') || !contains(name, ".json") || fs::is_directory(file, absent) ||
      fs::is_other(file, absent))
    return std::nullopt;
  FoundEvidence found{.path = file};
  try {
    found.text = read_if_document(file, evidence_kind, has_own_name(file));
    if (!has_own_name(file) && found.text.empty()) return std::nullopt;
    require_shallow_json(found.text, file);
    const Json document = Json::parse(found.text, nullptr, false);
    // The output of --json has evidence nested inside it, and is not an evidence file. Text that does not
    // parse may be a damaged one, so it is reported.
    const bool is_ours =
        document.is_discarded() || (document.is_object() && document.value("kind", Json()) == evidence_kind);
    if (!has_own_name(file) && !is_ours) return std::nullopt;
    return FoundEvidence{.path = file,
                         .run = evidence_from_json(document, file),
                         .names_siblings = document.contains("siblings")};
  } catch (const std::runtime_error& error) {
    throw_if_interrupted();
    found.problem = error.what();
  }
  // Another process may have removed it since the folder was listed.
  const bool counts =
      (has_own_name(file) || !found.text.empty()) && fs::exists(fs::symlink_status(file, absent));
  return counts ? std::optional(found) : std::nullopt;
}

std::vector<FoundEvidence> search_evidence(const fs::path& folder) {
  std::set<fs::path> seen;
  std::vector<FoundEvidence> found;
  if (fs::is_directory(folder)) search(folder, seen, found);
  return found;
}

IdTable<ArtifactId, ArtifactEvidence> evidence_in_dist(const fs::path& dist, const Manifest& manifest) {
  IdTable<ArtifactId, ArtifactEvidence> all(manifest.size());
  std::vector<FoundEvidence> files = search_evidence(dist);
  upgrade_runs(files, manifest);
  for (const FoundEvidence& found : files) {
    std::vector<ArtifactId> ids = manifest.ids();
    std::erase_if(ids, [&](ArtifactId id) { return !is_about(found, manifest[id]); });
    // An unreadable file that does not show which artifact it is about counts against all of them.
    if (ids.empty() && !found.run && !has_own_name(found.path)) ids = manifest.ids();
    std::vector<const ArtifactRecord*> claimants;
    for (const ArtifactId id : ids) claimants.push_back(&manifest[id]);
    for (const ArtifactId id : ids) {
      if (belongs_to_another(found, dist, manifest[id], claimants)) continue;
      if (found.run) all[id].runs.push_back(*found.run);
      if (all[id].problem.empty()) all[id].problem = found.problem;
    }
  }
  for (ArtifactEvidence& each : all) sort_evidence(each.runs);
  return all;
}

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
