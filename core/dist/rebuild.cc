#include "core/dist/rebuild.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/glob.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/rocm/rules.h"

namespace rockpack {
namespace {

// Whether the record was built from this item of the config. The inputs have not been read yet, so a wheel is
// recognized by its file name or, if the file is missing, by the config's pattern.
bool is_made_from(const ArtifactRecord& record, const PackageConfig& package) {
  if (package.wheel.empty())
    return record.source_version == package.version &&
           normalize_project_name(record.name) == normalize_project_name(package.name);
  const std::string input = record.inputs.empty() ? "" : record.inputs.front().name;
  const std::string pattern = package.wheel.filename();
  if (input != pattern && !matches_glob(pattern, input)) return false;
  const std::vector<fs::path> wheels = expand_glob(package.wheel);
  return wheels.empty() || std::ranges::count(wheels, fs::path(input), &fs::path::filename) > 0;
}

bool is_rebuilt(const ArtifactRecord& record, const Config& config) {
  return std::ranges::any_of(config.packages, [&](const PackageConfig& package) {
    if (!is_made_from(record, package) || std::ranges::count(config.formats_of(package), record.format) == 0)
      return false;
    if (!config.each_gpu) return record.gpu_folder.empty();
    const auto has_folder = [&](const GpuSpec& gpu) { return gpu_folder_for(gpu.name) == record.gpu_folder; };
    return std::ranges::any_of(config.gpus_of(package), has_folder);
  });
}

// The targets of the GPUs that the record names or, if it names none, those that its code covers.
std::vector<std::string> targets_of(const ArtifactRecord& record) {
  if (record.gpus.empty()) return record.facts.targets;
  std::vector<std::string> targets;
  for (const std::string& gpu : record.gpus)
    append(targets, known_targets(gpu, record.terms ? record.terms->rules : builtin_rules()));
  return targets;
}

}  // namespace

void Rebuild::begin(const Config& config) {
  Manifest manifest;
  try {
    manifest = dist_.read();
  } catch (const Error&) {
    // Either the dist is new, or it is so damaged that nothing in it can be published anyway.
    throw_if_interrupted();
  }
  for (ArtifactRecord record : manifest) {
    const auto has_failed = [&](const ArtifactRecord& other) {
      return !other.has_file() && other.is_rebuild_of(record);
    };
    if (!record.is_built() || has_host(record.split_role) || !is_rebuilt(record, config) ||
        std::ranges::any_of(manifest, has_failed))
      continue;
    record.state = ArtifactRecord::State::build_failed;
    record.failure = {Failure::Cause::stopped, "it stopped with an error, or has not ended"};
    record.archive = {};
    failures_.push_back(std::move(record));
  }
  for (const ArtifactRecord& failure : failures_) dist_.add_failure(failure);
}

void Rebuild::finish(const std::vector<ArtifactRecord>& written) const {
  for (const ArtifactRecord& failure : failures_) {
    // The record of a real failure holds back the earlier build without our help, unless the package now has
    // another Python or architecture. In that case the record from begin() has to stay.
    const auto is_still_needed = [&](const ArtifactRecord& record) {
      return !record.has_file() && record.name == failure.name && record.root == failure.root &&
             record.format == failure.format && !record.is_rebuild_of(failure);
    };
    if (std::ranges::none_of(written, is_still_needed)) dist_.remove_failure(failure);
  }
}

void refuse_to_lose_gpus(const ArtifactRecord& record, const std::vector<ArtifactRecord>& earlier) {
  const std::vector<std::string> kept = targets_of(record);
  if (has_host(record.split_role) || (kept.empty() && record.facts.gpu_route != GpuRoute::none)) return;
  std::vector<std::string> lost;
  for (const ArtifactRecord& old : earlier) {
    // A host package serves only the GPUs whose device packages were built. So the old GPUs of a split build
    // are taken from the device packages of the host package that is being replaced.
    const auto is_replaced_host = [&](const ArtifactRecord& host) {
      return host.file == old.sibling_files.at(0) && record.replaces(host);
    };
    const bool is_replaced = old.split_role == SplitRole::device
                                 ? std::ranges::any_of(earlier, is_replaced_host)
                                 : old.split_role == SplitRole::plain && record.replaces(old);
    if (!is_replaced || !old.is_built() || old.facts.gpu_route == GpuRoute::none) continue;
    const std::vector<std::string> had = targets_of(old);
    std::vector<std::string> lacking = had;
    std::erase_if(lacking, [&](const std::string& target) {
      return std::ranges::count(kept, processor_of(target), processor_of) > 0;
    });
    // The old build named no GPUs and only happened to cover these. Naming some of them now is a deliberate
    // choice, not a loss.
    if (old.gpus.empty() && !record.gpus.empty() && lacking.size() < had.size()) continue;
    for (const std::string& target : lacking) add_once(lost, target);
  }
  if (lost.empty()) return;
  throw Error(
      Diagnostic{.message = fmt::format("{} is for {}, and this build of it is not",
                                        archive_path(record).string(), join(lost, ", ")),
                 .help =
                     "name all the GPUs in one build, with --split-gpus or --each-gpu for a package each; "
                     "or build into another folder with -o, or remove this one"},
      ExitCode::usage);
}

}  // namespace rockpack
