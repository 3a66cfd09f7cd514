#include "core/dist/dist.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/file_lock.h"
#include "base/graph_walk.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/dist/debug_files.h"
#include "core/dist/rebuild.h"
#include "core/dist/stored_json.h"
#include "formats/json.h"

namespace rockpack {
namespace {

using State = ArtifactRecord::State;

fs::path record_path(const ArtifactRecord& record, bool build_failed) {
  return record.root / "manifest" /
         (replace_all(record.file, "/", "_") + (build_failed ? ".failed.json" : ".json"));
}

fs::path record_path(const ArtifactRecord& record) { return record_path(record, !record.has_file()); }

fs::path place_of(const ArtifactRecord& record, bool is_broken) {
  return is_broken ? record.root / "broken" / record.file : record.root / record.file;
}

std::vector<ArtifactRecord> read_records(const fs::path& root, const std::vector<fs::path>& files) {
  std::vector<ArtifactRecord> records;
  // A record is named after its archive, whose own name has a version and a suffix.
  for_each_document(files, record_kind, "*[-_][0-9]*.*.json", [&](const fs::path& file, const Json& json) {
    ArtifactRecord record = record_from_json(json, file);
    record.root = root;
    const auto is_other_record = [&](const fs::path& path) { return path != file && fs::exists(path); };
    // A record under another name is a stray copy, such as "NAME (1).json", if the original is there too.
    const bool is_copy = file != record_path(record) && (is_other_record(record_path(record)) ||
                                                         is_other_record(record_path(record, false)));
    if (!is_copy) records.push_back(std::move(record));
  });
  return records;
}

std::vector<ArtifactRecord> read_root(const fs::path& root) {
  return read_records(root, visible_children(root / "manifest"));
}

// Reads the records of the folder and of its GPU folders, and orders them with dependencies first.
Manifest read_manifest(const fs::path& folder) {
  std::vector<ArtifactRecord> records = read_root(folder);
  for (const fs::path& gpu_folder : visible_children(folder)) append(records, read_root(gpu_folder));
  const Manifest unordered(std::move(records));
  records.clear();
  for (const ArtifactId id :
       dependencies_first(unordered.ids(), [&](ArtifactId each) { return unordered.siblings(each); }))
    records.push_back(unordered[id]);
  return Manifest(std::move(records));
}

// A damaged record counts as none, since building again is what fixes it.
std::optional<ArtifactRecord> read_if_sound(const fs::path& root, const fs::path& file) {
  try {
    const std::vector<ArtifactRecord> stored = read_records(root, {file});
    return stored.empty() ? std::nullopt : std::optional(stored.front());
  } catch (const Error&) {
    throw_if_interrupted();
    return std::nullopt;
  }
}

// The stored record of the archive with this record's file name, if there is one.
std::optional<ArtifactRecord> stored_record(const ArtifactRecord& record) {
  return read_if_sound(record.root, record_path(record, false));
}

// Moves the archive to where the record's state says, and stores the record.
void store(const ArtifactRecord& record, const fs::path& archive) {
  if (const fs::path place = place_of(record, record.is_broken()); archive != place && fs::exists(archive)) {
    fs::create_directories(place.parent_path());
    fs::rename(archive, place);
  }
  write_file(record_path(record), to_json_text(record));
}

// Removes the archives that `record` replaces, and what earlier failed builds of it left behind. A host
// package is written before its device packages, so any failure on record for those is from an earlier build
// too.
void clear_earlier_builds(const ArtifactRecord& record, const std::vector<ArtifactRecord>& namesakes) {
  for (const ArtifactRecord& earlier : namesakes) {
    if (!earlier.is_built() || earlier.file == record.file || !record.replaces(earlier)) continue;
    fs::remove(archive_path(earlier));
    fs::remove(record_path(earlier));
  }
  fs::remove(record_path(record, true));
  if (!record.is_broken()) fs::remove(place_of(record, true));
  for (ArtifactRecord earlier : namesakes) {
    if (earlier.is_built() || record_path(earlier) == record_path(record)) continue;
    if (has_host(earlier.split_role) && !earlier.has_file() && earlier.host == record.name)
      earlier.name = record.name;
    if (!earlier.is_rebuild_of(record)) continue;
    fs::remove(record_path(earlier));
    if (earlier.is_broken()) fs::remove(place_of(earlier, true));
  }
}

// Rebuilds the format's indexes, such as conda/*/repodata.json, from the root's records.
void write_indexes(const fs::path& root, const Format* format) {
  if (format == nullptr || !format->info().indexes_dist) return;
  std::vector<IndexChange> changes;
  for (const ArtifactRecord& record : read_root(root)) {
    if (record.format == format->info().name && record.is_built())
      changes.push_back({.channel_file = record.channel_file, .archive = record.archive});
  }
  format->index(changes, [&](const IndexPage& page) {
    if (!page.key.ends_with('/')) write_file(root / page.key, page.merge(std::nullopt));
  });
}

bool is_package_fault(const Check& check) {
  return is_failure(check.outcome) && (check.level != Level::gpu || check.id.kind == CheckKind::mappings);
}

bool passed_in(const std::vector<Evidence>& runs, const Check& earlier) {
  return std::ranges::any_of(runs, [&](const Evidence& run) { return settles(run, earlier); });
}

}  // namespace

bool is_recorded_wheel(const fs::path& wheel) {
  ArtifactRecord record;
  record.root = wheel.parent_path();
  record.file = wheel.filename();
  return fs::exists(record_path(record, false));
}

fs::path archive_path(const ArtifactRecord& record) {
  // If two runners' dists are merged, the record may come from one and the archive from the other. The
  // archive may then lie in broken/ though the record says otherwise, or the reverse.
  const fs::path expected = place_of(record, record.is_broken());
  const fs::path other = place_of(record, !record.is_broken());
  return !fs::exists(expected) && fs::exists(other) ? other : expected;
}

EvidenceFolder evidence_folder(const ArtifactRecord& record) {
  return EvidenceFolder(record.root / "evidence");
}

std::optional<std::pair<Manifest, ArtifactId>> Dist::find_around(const fs::path& archive,
                                                                 Reporter& reporter) {
  constexpr int deepest = 4;  // broken/conda/linux-64/FILE
  fs::path root = fs::canonical(archive);
  for (int depth = 0; depth < deepest; ++depth) {
    root = root.parent_path();
    Manifest manifest;
    try {
      if (fs::is_directory(root / "manifest")) manifest = read_manifest(root);
    } catch (const Error& error) {
      // Other tools have a manifest/ folder too, so one that cannot be read is only a warning.
      reporter.warning({.message = error.what()});
    }
    for (const ArtifactId id : manifest.ids()) {
      std::error_code absent;
      if (manifest[id].has_file() && fs::equivalent(archive_path(manifest[id]), archive, absent))
        return std::pair(manifest, id);
    }
  }
  return std::nullopt;
}

Manifest Dist::read() const {
  Manifest manifest = read_manifest(folder_);
  if (manifest.size() > 0) return manifest;
  throw Error(Diagnostic{.message = fmt::format("{} is not a dist: it has no manifest", folder_.string()),
                         .help = "name the folder that `rockpack build` wrote"});
}

ArtifactRecord Dist::current(const ArtifactRecord& record) const {
  const std::optional<ArtifactRecord> stored = stored_record(record);
  return stored && stored->archive.sha256 == record.archive.sha256 ? *stored : record;
}

void Dist::change(const fs::path& root, const std::function<void()>& make_change) const {
  // The lock file is removed with the lock, so that it is never uploaded as part of the dist.
  const FileLock lock(root / "manifest/.lock", FileLock::Afterwards::remove_file, [&] {
    reporter_.detail("waiting for another process that is changing " + root.string());
  });
  if (!lock.is_held()) reporter_.detail(root.string() + " is changed with no lock: its file system has none");
  make_change();
}

std::vector<ArtifactRecord> Dist::namesakes(const ArtifactRecord& record) const {
  std::vector<ArtifactRecord> records;
  const std::string name = normalize_project_name(record.name) + "-";
  for (const fs::path& file : visible_children(record.root / "manifest"))
    if (normalize_project_name(file.filename().native()).find(name) != std::string::npos)
      if (std::optional<ArtifactRecord> stored = read_if_sound(record.root, file))
        records.push_back(std::move(*stored));
  return records;
}

void Dist::add_archive(const ArtifactRecord& record, const std::function<void()>& place) const {
  change(record.root, [&] {
    const std::vector<ArtifactRecord> earlier = namesakes(record);
    // The build checked this before it began to write, but another build may have added the package since.
    refuse_to_lose_gpus(record, earlier);
    place();
    store(record, place_of(record, false));
    clear_earlier_builds(record, earlier);
    std::vector<RecordedDebugFile> replaced;
    for (const ArtifactRecord& each : earlier)
      if (each.name == record.name) append(replaced, each.debug_files);
    // Errors are ignored here. Another package's record may be damaged, and building again is what repairs
    // it.
    if (!replaced.empty())
      succeeds([&] { remove_unused_debug_files(replaced, record.root, read_root(record.root)); });
  });
}

void Dist::index(const fs::path& root, const std::string& format) const {
  change(root, [&] { write_indexes(root, formats_.find(format)); });
}

void Dist::add_failure(const ArtifactRecord& record) const {
  change(record.root, [&] { write_file(record_path(record), to_json_text(record)); });
}

void Dist::remove_failure(const ArtifactRecord& record) const {
  change(record.root, [&] {
    // Another build may have replaced this failure with one of its own, which must stay.
    const std::optional<ArtifactRecord> stored = read_if_sound(record.root, record_path(record));
    if (stored && stored->failure.cause == record.failure.cause) fs::remove(record_path(record));
  });
}

bool Dist::apply_runs(const ArtifactRecord& verified, const std::vector<Evidence>& runs) const {
  const Check* fault = find_package_fault(runs);
  if (fault == nullptr && !verified.is_broken()) return false;

  bool is_broken = true;
  change(verified.root, [&] {
    // Another process may have verified it meanwhile, or built it again.
    ArtifactRecord record = stored_record(verified).value_or(verified);
    if (record.archive.sha256 != verified.archive.sha256) return;
    const fs::path archive = archive_path(record);
    std::string news = "stays in broken/: " + record.failure.text;
    if (!record.is_broken() && fault != nullptr) {
      record.state = State::broken;
      record.failure = {Failure::Cause::check, fault->summary};
      news = "moved to " + place_of(record, true).parent_path().string();
    } else if (!record.is_broken() || is_fixed(record, runs, evidence_folder(record).read())) {
      record.state = State::built;
      record.failure = {};
      news = "moved back out of broken/";
    }
    store(record, archive);
    write_indexes(record.root, formats_.find(record.format));
    reporter_.status(record.file_name() + ": " + news);
    is_broken = record.is_broken();
  });
  return is_broken;
}

const Check* find_package_fault(const std::vector<Evidence>& runs) {
  for (const Evidence& run : runs)
    for (const Check& check : run.checks)
      if (is_package_fault(check)) return &check;
  return nullptr;
}

bool is_fixed(const ArtifactRecord& record, const std::vector<Evidence>& runs,
              const std::vector<Evidence>& history) {
  if (!record.is_broken() || record.failure.cause == Failure::Cause::size ||
      find_package_fault(runs) != nullptr)
    return false;
  bool has_failed = false;
  for (const Evidence& earlier : history) {
    if (earlier.sha256 != record.archive.sha256) continue;
    for (const Check& check : earlier.checks) {
      if (!is_package_fault(check)) continue;
      if (!passed_in(runs, check)) return false;
      has_failed = true;
    }
  }
  return has_failed && outcome_of(runs.at(0), Level::load) == Outcome::passed;
}

}  // namespace rockpack
