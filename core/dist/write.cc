#include "core/dist/write.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "core/check/manual_pointer.h"
#include "core/dist/debug_files.h"
#include "core/dist/required_runs.h"
#include "core/dist/savings.h"

namespace rockpack {
namespace {

// Whether the archive is over its max_size. If so, this reports it with the largest files and possible
// savings.
bool is_too_large(const Plan& plan, const ArchiveInfo& archive, Reporter& reporter) {
  constexpr size_t most_listed = 10;
  const std::optional<uint64_t> limit = plan.payload().config.max_size;
  if (!limit || archive.size <= *limit) return false;
  Diagnostic diagnostic{
      .message = fmt::format("{} is {}, over its max_size of {}", plan.path().string(),
                             format_size(archive.size), format_size(*limit)),
      .help =
          fmt::format("{}use --compression best, or move ROCm into packages of its own with --runtime depend",
                      plan.payload().split_role == SplitRole::plain
                          ? "give each GPU a package of its own with --split-gpus, "
                          : "")};
  for (const PackageFile* file : plan.largest_files(most_listed))
    diagnostic.notes.push_back(
        fmt::format("{:>8} unpacked: {}", format_size(file->content.size()), file->archive_path));
  for (const Saving& saving : find_savings(plan, added_files(plan)))
    diagnostic.notes.push_back("unpacked, it could lose " + to_string(saving));
  reporter.diagnostic(diagnostic);
  return true;
}

void refuse_overwriting_an_input(const Plan& plan, const fs::path& output) {
  if (!fs::exists(output)) return;
  const PackageGraph& graph = plan.variant->graph();
  for (const PackageId package : graph.packages()) {
    std::error_code absent;
    if (!fs::equivalent(output, graph[package].config.wheel, absent)) continue;
    throw Error(Diagnostic{.message = output.string() + " is an input, and would be overwritten",
                           .help = "write to another folder"},
                ExitCode::usage);
  }
}

void write_archive(const Plan& plan, const fs::path& folder, const Writer& writer,
                   const PlaceArchive& place) {
  refuse_overwriting_an_input(plan, folder / plan.file);
  const uint64_t size = plan.installed_size();
  writer.reporter.status(
      fmt::format("packing {}: {} files, {}", plan.path().string(), plan.files.size(), format_size(size)));
  WriteSettings settings = writer.settings;
  settings.on_progress = writer.reporter.progress(plan.name, size);
  writer.formats.named(plan.format).write(plan, folder, settings, place);
}

// The dist's records that this build does not replace. A dist that is new or cannot be read has none.
std::vector<ArtifactRecord> records_that_stay(const Dist& dist,
                                              const IdTable<ArtifactId, ArtifactRecord>& built) {
  std::vector<ArtifactRecord> earlier;
  succeeds([&] {
    const Manifest manifest = dist.read();
    earlier.assign(manifest.begin(), manifest.end());
  });
  std::erase_if(earlier, [&](const ArtifactRecord& old) {
    return std::ranges::any_of(built, [&](const ArtifactRecord& record) {
      return record.root == old.root && (record.file == old.file || record.replaces(old));
    });
  });
  return earlier;
}

// Writes the dist's indexes at most once a second. An index lists the whole dist, so writing it after each of
// many small packages would take quadratic time.
class Indexes {
 public:
  explicit Indexes(const Dist& dist) : dist_(dist) {}
  Indexes(const Indexes&) = delete;
  Indexes& operator=(const Indexes&) = delete;
  // The archives that were written before an error stay in the dist, so they are indexed even then.
  ~Indexes() {
    try {
      write();
    } catch (const std::exception&) {
      outdated_.clear();
    }
  }

  void note_change(const ArtifactRecord& record) { outdated_.emplace(record.root, record.format); }
  void write_if_due() {
    if (since_written_.seconds() >= 1) write();
  }
  void write() {
    for (const auto& [root, format] : std::exchange(outdated_, {})) dist_.index(root, format);
    since_written_ = {};
  }

 private:
  const Dist& dist_;
  std::set<std::pair<fs::path, std::string>> outdated_;  // A root and a format.
  Stopwatch since_written_;
};

}  // namespace

std::vector<ArtifactRecord> write(const Plans& plans, const Findings& findings, const Dist& dist,
                                  const Rebuild& rebuild, const Writer& writer) {
  const PassTimer timer(writer.reporter, "write");
  IdTable<ArtifactId, ArtifactRecord> records = records_for(plans, findings);
  for (ArtifactRecord& record : records) record.root = dist.root_for(record.gpu_folder);
  const RequiredRuns required = required_runs(Manifest({records.begin(), records.end()}), writer.config);
  try {
    for (const ArtifactId id : plans.ids())
      if (!findings[id].failure) refuse_to_lose_gpus(records[id], dist.namesakes(records[id]));
  } catch (const Error&) {
    // The build is refused and replaces nothing, so the packages in the dist need not stay held.
    rebuild.finish({});
    throw;
  }
  Indexes indexes(dist);
  DebugFileWriter debug_files(
      plans, writer.config.split_debug ? records_that_stay(dist, records) : std::vector<ArtifactRecord>(),
      writer.reporter);
  for (const ArtifactId id : plans.ids()) {
    ArtifactRecord& record = records[id];
    record.tests = required[id].tests;
    if (const std::optional<Failure>& failure = findings[id].failure) {
      record.state = ArtifactRecord::State::build_failed;
      record.failure = *failure;
      dist.add_failure(record);
      continue;
    }
    write_archive(plans[id], record.root, writer, [&](const ArchiveInfo& archive, const auto& rename) {
      record.archive = archive;
      if (is_too_large(plans[id], archive, writer.reporter)) {
        record.state = ArtifactRecord::State::broken;
        record.failure = {Failure::Cause::size, "it is over its max_size"};
      }
      indexes.note_change(record);
      dist.add_archive(record, [&] {
        record.debug_files = debug_files.write(plans[id], record.root);
        rename();
      });
    });
    indexes.write_if_due();
  }
  indexes.write();
  std::vector written(std::make_move_iterator(records.begin()), std::make_move_iterator(records.end()));
  rebuild.finish(written);
  return written;
}

std::vector<fs::path> write_archives(const Plans& plans, const Findings& findings, const fs::path& folder,
                                     const Writer& writer) {
  const PassTimer timer(writer.reporter, "write");
  std::vector<fs::path> written;
  ManualPointer manual(writer.reporter);
  for (const ArtifactId id : plans.ids()) {
    const fs::path path = folder / plans[id].file;
    const Check& worst = *std::ranges::max_element(findings[id].checks, {}, &Check::outcome);
    if (const std::optional<Failure>& failure = findings[id].failure;
        failure || worst.outcome != Outcome::passed) {
      writer.reporter.status(
          fmt::format("{} was not written: {}", path.string(), failure ? failure->text : describe(worst)));
      if (!failure) manual.follow(worst);
      continue;
    }
    write_archive(plans[id], folder, writer, [&](const ArchiveInfo& archive, const auto& rename) {
      if (is_too_large(plans[id], archive, writer.reporter)) return;
      rename();
      written.push_back(path);
    });
  }
  return written;
}

}  // namespace rockpack
