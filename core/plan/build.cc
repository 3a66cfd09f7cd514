#include "core/plan/build.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "core/dist/record_for_plan.h"
#include "core/plan/patchelf.h"
#include "core/stage/stage.h"
#include "core/support/console.h"

namespace rockpack {
namespace {

// The formats and Pythons of one package have the same things to say.
void print_once(const std::vector<Diagnostic>& diagnostics, std::set<std::string>& printed) {
  for (const Diagnostic& diagnostic : diagnostics)
    if (printed.insert(to_text(diagnostic)).second) print_diagnostic(diagnostic);
}

uint64_t unpacked_size(const Plan& plan) {
  uint64_t size = 0;
  for (const PackageFile& file : plan.files) size += file.content.size();
  return size;
}

Diagnostic too_large(const PlannedArtifact& artifact, uint64_t size, uint64_t limit) {
  constexpr size_t most_listed = 10;
  std::vector<const PackageFile*> files;
  for (const PackageFile& file : artifact.plan.files) files.push_back(&file);
  std::ranges::stable_sort(files, std::greater(),
                           [](const PackageFile* file) { return file->content.size(); });
  files.resize(std::min(files.size(), most_listed));
  Diagnostic diagnostic{
      .message = fmt::format("{} is {}, over its max_size of {}", artifact.path().string(), format_size(size),
                             format_size(limit)),
      .help = "build for fewer GPUs with --each-gpu, or leave ROCm out with --runtime depend"};
  for (const PackageFile* file : files)
    diagnostic.notes.push_back(
        fmt::format("{:>8} unpacked: {}", format_size(file->content.size()), file->archive_path));
  return diagnostic;
}

}  // namespace

std::vector<Payload> stage(const Config& config) {
  Diagnostics diagnostics;
  std::vector<Payload> payloads = stage_packages(config, diagnostics);
  diagnostics.throw_if_errors(ExitCode::failed);
  print_diagnostics(diagnostics.all());
  return payloads;
}

bool is_over_max_size(const PlannedArtifact& artifact, const ArchiveInfo& archive) {
  const std::optional<uint64_t> limit = artifact.payload->package.max_size;
  if (!limit || archive.size <= *limit) return false;
  print_diagnostic(too_large(artifact, archive.size, *limit));
  return true;
}

Build::Build(const std::vector<Payload>& staged, const Config& config, const Formats& formats)
    : config_(config), formats_(formats) {
  ElfEditor edit = edit_elf;
  if (config.use_patchelf) {
    const fs::path scratch = patchelf_scratch_.emplace().path();
    edit = [scratch](const Content& content, const ElfEdits& edits, const std::string& file) {
      return edit_with_patchelf(content, edits, file, scratch);
    };
  }
  Diagnostics diagnostics;
  artifacts_ = plan_artifacts(staged, config, formats, edit, diagnostics);
  diagnostics.throw_if_errors(ExitCode::failed);
  std::set<std::string> printed;
  print_once(diagnostics.all(), printed);
  for (const PlannedArtifact& artifact : artifacts_)
    for (const Check& check : artifact.static_checks) print_once(check.findings, printed);
}

std::optional<std::string> Build::failure_of(const PlannedArtifact& artifact) const {
  for (const Check& check : artifact.static_checks)
    if (check.outcome == Outcome::failed) return check.name + ": " + check.summary;
  for (const PlannedArtifact* sibling : artifact.siblings)
    if (failure_of(*sibling)) return "it needs " + sibling->plan.name + ", which failed";
  return std::nullopt;
}

ArchiveInfo Build::write_archive(const PlannedArtifact& artifact, const fs::path& folder,
                                 WriteSettings settings) const {
  const fs::path output = folder / artifact.plan.file;
  for (const PlannedArtifact& each : artifacts_) {
    std::error_code absent;
    if (!fs::equivalent(output, each.payload->package.wheel, absent)) continue;
    throw Error(Diagnostic{.message = output.string() + " is an input, and would be overwritten",
                           .help = "write to another folder"},
                ExitCode::usage);
  }
  const uint64_t size = unpacked_size(artifact.plan);
  print_progress(fmt::format("packing {}: {} files, {}", artifact.path().string(), artifact.plan.files.size(),
                             format_size(size)));
  ProgressBar bar(artifact.plan.name, size);
  settings.on_progress = [&bar](uint64_t bytes) { bar.advance(bytes); };
  return artifact.format->write(artifact.plan, *artifact.payload, folder, settings);
}

std::vector<ArtifactRecord> Build::write_dist(const fs::path& dist, const WriteSettings& settings) const {
  std::vector<ArtifactRecord> records;
  std::set<fs::path> roots;
  for (const PlannedArtifact& artifact : artifacts_) {
    ArtifactRecord& record = records.emplace_back(record_for(artifact, dist, config_.rules));
    if (const std::optional<std::string> failure = failure_of(artifact)) {
      record.state = ArtifactRecord::State::build_failed;
      record.failure = *failure;
      write_record(record);
      continue;
    }
    record.archive = write_archive(artifact, record.root, settings);
    write_fresh_record(record);
    roots.insert(record.root);
    if (is_over_max_size(artifact, record.archive)) mark_broken(record, "it is over its max_size");
  }
  for (const fs::path& root : roots) index_dist(root, formats_);
  return records;
}

}  // namespace rockpack
