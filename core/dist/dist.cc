#include "core/dist/dist.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/text.h"
#include "core/support/console.h"

namespace rockpack {
namespace {

using State = ArtifactRecord::State;

// A failed build has a record of its own, so that it never replaces that of an archive.
fs::path record_path(const ArtifactRecord& record, State state) {
  const std::string suffix = state == State::build_failed ? ".failed.json" : ".json";
  return record.root / "manifest" / (replace_all(record.file, "/", "_") + suffix);
}

fs::path archive_path(const ArtifactRecord& record, State state) {
  return state == State::broken ? record.root / "broken" / record.file : record.root / record.file;
}

std::vector<fs::path> sorted_children(const fs::path& folder) {
  std::vector<fs::path> children;
  if (fs::is_directory(folder)) children.assign(fs::directory_iterator(folder), fs::directory_iterator());
  std::ranges::sort(children);
  return children;
}

std::vector<ArtifactRecord> read_root(const fs::path& root) {
  std::vector<ArtifactRecord> records;
  for (const fs::path& path : sorted_children(root / "manifest")) {
    if (path.extension() != ".json") continue;
    records.push_back(parse_record(read_file(path), path));
    records.back().root = root;
  }
  return records;
}

void collect_siblings(const ArtifactRecord& record, const std::vector<ArtifactRecord>& dist,
                      std::set<const ArtifactRecord*>& seen, std::vector<const ArtifactRecord*>& order) {
  for (const std::string& file : record.sibling_files) {
    const ArtifactRecord* sibling = nullptr;
    for (const ArtifactRecord& other : dist) {
      if (other.root != record.root || other.file != file) continue;
      if (sibling == nullptr || sibling->state == State::build_failed) sibling = &other;
    }
    if (sibling == nullptr || !seen.insert(sibling).second) continue;
    collect_siblings(*sibling, dist, seen, order);
    order.push_back(sibling);
  }
}

void change_state(ArtifactRecord& record, State state, const std::string& failure) {
  const fs::path from = record.path();
  const fs::path to = archive_path(record, state);
  if (from != to && fs::exists(from)) {
    fs::create_directories(to.parent_path());
    fs::rename(from, to);
  }
  record.state = state;
  record.failure = failure;
  write_record(record);
}

// Mending a wheel can change its glibc floor, and so the last part of its name.
bool differs_in_floor_only(const ArtifactRecord& one, const ArtifactRecord& other) {
  const auto start = [](const ArtifactRecord& record) {
    return record.file.substr(0, record.file.rfind('-'));
  };
  const auto ending = [](const ArtifactRecord& record) {
    return record.platform.substr(record.platform.rfind('_') + 1);
  };
  return one.format == other.format && one.platform != other.platform && start(one) == start(other) &&
         ending(one) == ending(other);
}

// Empty if there is no record, or a damaged one: building again is what mends that.
std::vector<std::string> gpus_recorded_at(const fs::path& path) {
  try {
    return parse_record(read_file(path), path).gpus;
  } catch (const Error&) {
    return {};
  }
}

void warn_of_replacing(const ArtifactRecord& record) {
  const std::vector<std::string> earlier = gpus_recorded_at(record_path(record, State::built));
  if (earlier.empty() || earlier == record.gpus) return;
  print_diagnostic(
      {.message = fmt::format("{} has replaced the one for {}", record.file, join(earlier, ", ")),
       .help = "to keep a package for each GPU, build with --each-gpu",
       .severity = Severity::warning});
}

}  // namespace

fs::path ArtifactRecord::path() const {
  // Merging the dists of two runners can bring one's record and the other's archive.
  const fs::path expected = archive_path(*this, state);
  const fs::path other = archive_path(*this, state == State::broken ? State::built : State::broken);
  return !fs::exists(expected) && fs::exists(other) ? other : expected;
}

std::vector<ArtifactRecord> read_dist(const fs::path& dist) {
  std::vector<ArtifactRecord> records = read_root(dist);
  for (const fs::path& gpu_folder : sorted_children(dist))
    std::ranges::move(read_root(gpu_folder), std::back_inserter(records));
  if (records.empty()) {
    throw Error(Diagnostic{.message = fmt::format("{} is not a dist: it has no manifest", dist.string()),
                           .help = "name the folder that `rockpack build` wrote"});
  }
  std::set<const ArtifactRecord*> seen;
  std::vector<const ArtifactRecord*> order;
  for (const ArtifactRecord& record : records) {
    if (!seen.insert(&record).second) continue;
    collect_siblings(record, records, seen, order);
    order.push_back(&record);
  }
  std::vector<ArtifactRecord> ordered;
  for (const ArtifactRecord* record : order) ordered.push_back(*record);
  return ordered;
}

void write_record(const ArtifactRecord& record) {
  write_file(record_path(record, record.state), to_json_text(record));
}

void write_fresh_record(const ArtifactRecord& record) {
  warn_of_replacing(record);
  write_record(record);
  fs::remove(record_path(record, State::build_failed));
  fs::remove(archive_path(record, State::broken));
  for (const ArtifactRecord& earlier : read_root(record.root)) {
    if (earlier.state == State::built || !differs_in_floor_only(earlier, record)) continue;
    fs::remove(record_path(earlier, earlier.state));
    fs::remove(archive_path(earlier, State::broken));
  }
}

std::vector<const ArtifactRecord*> siblings_of(const ArtifactRecord& record,
                                               const std::vector<ArtifactRecord>& dist) {
  std::set<const ArtifactRecord*> seen{&record};
  std::vector<const ArtifactRecord*> order;
  collect_siblings(record, dist, seen, order);
  return order;
}

void mark_broken(ArtifactRecord& record, const std::string& failure) {
  change_state(record, State::broken, failure);
}

void mark_built(ArtifactRecord& record) { change_state(record, State::built, ""); }

void index_dist(const fs::path& root, const Formats& formats) {
  const std::vector<ArtifactRecord> records = read_root(root);
  for (const Format& format : formats.all()) {
    if (!format.info().indexes_dist) continue;
    bool has_records = false;
    std::vector<IndexChange> changes;
    for (const ArtifactRecord& record : records) {
      if (record.format != format.info().name || record.state == State::build_failed) continue;
      has_records = true;
      if (record.state == State::built)
        changes.push_back({.channel_file = record.channel_file, .archive = record.archive});
    }
    if (!has_records) continue;
    format.index(changes, [&](const IndexPage& page) {
      if (!page.key.ends_with('/')) write_file(root / page.key, page.merge(std::nullopt));
    });
  }
}

}  // namespace rockpack
