#include "core/dist/upgrade.h"

#include "core/dist/stored_json.h"
#include "formats/json.h"

namespace rockpack {
namespace {

// Release 0.1 wrote "3.13" for a free-threaded package too, which only the archive's name shows.
void mark_free_threading(Json& document, const char* path_key) {
  const std::string path = document.value(path_key, "");
  document["python"] = with_free_threading(parse_python_abi(document.value("python", "")), {path}).text;
}

}  // namespace

// A record of schema 1 has no terms and is given none here, so it is judged by the current job's config.
void upgrade_record(Json& record) {
  if (record.at("schema") >= 2) return;
  mark_free_threading(record, "file");
  record["gpu_route"] = !record.value("device_targets", Json()).empty() ? "device code"
                        : record.value("uses_hip", false)               ? "link"
                                                                        : "none";
  record["split_role"] =
      split_role_of(!record.value("host", "").empty(),
                    record.value("is_shared", false) || !record.value("device_packages", Json()).empty());
  record["failure_cause"] = record.value("failure", "") == "it is over its max_size" ? "size" : "check";
}

// Release 0.1 named no siblings. Such a run counts only for a package that has none, unless a statement or
// the dist shows which it had.
void upgrade_evidence(Json& evidence) {
  if (!evidence.contains("siblings")) evidence["siblings"] = Json::object();
}

void upgrade_listing(Json& listing) { mark_free_threading(listing, "path"); }

void upgrade_release(Json& release) {
  for (Json& run : release.at("evidence")) {
    if (run.contains("siblings")) continue;
    for (const Json& needed : release.at("needs"))
      run["siblings"][fs::path(needed.at("name").get<std::string>()).filename().string()] =
          needed.at("digest").at("sha256");
  }
}

// A build verifies each package before those that need it. So the last run of a sibling before this run shows
// which digest the sibling had at the time.
void upgrade_runs(std::vector<FoundEvidence>& found, const Manifest& manifest) {
  for (FoundEvidence& each : found) {
    if (each.names_siblings) continue;
    for (const ArtifactId id : manifest.ids()) {
      if (manifest[id].archive.sha256 != each.run->sha256) continue;
      for (const auto& [file, digest] : manifest.sibling_digests(id)) {
        std::string latest;
        for (const FoundEvidence& other : found) {
          if (!other.run || other.run->file != file || other.run->time > each.run->time ||
              other.run->time < latest)
            continue;
          latest = other.run->time;
          each.run->siblings[file] = other.run->sha256;
        }
      }
    }
  }
}

}  // namespace rockpack
