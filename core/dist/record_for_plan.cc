#include "core/dist/record_for_plan.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/digest.h"
#include "core/rocm/coverage.h"
#include "core/rocm/libraries.h"
#include "core/stage/why.h"

namespace rockpack {
namespace {

bool uses_hip(const PlannedArtifact& artifact) {
  const auto is_hip = [](const Link& link) { return is_hip_runtime(fs::path(link.name).filename()); };
  const bool by_itself = std::ranges::any_of(artifact.payload->entries, [&](const Entry& entry) {
    return entry.device_code || std::ranges::any_of(entry.links, is_hip) ||
           (entry.elf && is_hip_runtime(fs::path(entry.path).filename()));
  });
  return by_itself ||
         std::ranges::any_of(artifact.siblings, [](const auto* sibling) { return uses_hip(*sibling); });
}

std::vector<RecordedInput> inputs_of(const Payload& payload) {
  std::vector<RecordedInput> inputs;
  if (const fs::path& wheel = payload.package.wheel; !wheel.empty())
    inputs.push_back({.name = wheel.filename(), .sha256 = to_hex(sha256(Content::of_file(wheel)))});
  std::set<std::string> seen;
  for (const Entry& entry : payload.entries) {
    if (entry.origin && seen.insert(entry.origin->name).second)
      inputs.push_back({.name = entry.origin->name, .purl = entry.origin->purl});
  }
  return inputs;
}

std::vector<RecordedFile> added_files(const Plan& plan, const Payload& payload) {
  std::unordered_map<size_t, const PackageFile*> by_entry;
  for (const PackageFile& file : plan.files)
    if (file.entry) by_entry.emplace(*file.entry, &file);
  std::vector<RecordedFile> added;
  for (const PackageFile& file : plan.files) {
    const Reason reason = file.entry ? payload.entries[*file.entry].reason : Reason{};
    if (reason.kind == Reason::Kind::input) continue;
    const bool has_parent =
        reason.parent && reason.kind != Reason::Kind::included && by_entry.contains(*reason.parent);
    added.push_back({file.archive_path, to_string(reason.kind),
                     has_parent ? by_entry[*reason.parent]->archive_path : ""});
  }
  return added;
}

}  // namespace

ArtifactRecord record_for(const PlannedArtifact& artifact, const fs::path& dist, const Rules& rules) {
  const Plan& plan = artifact.plan;
  const Payload& payload = *artifact.payload;
  ArtifactRecord record{.root = artifact.gpu_folder.empty() ? dist : dist / artifact.gpu_folder,
                        .format = plan.format,
                        .name = plan.name,
                        .version = plan.version,
                        .source_version = payload.package.version,
                        .file = plan.file,
                        .channel_file = plan.channel_file,
                        .platform = plan.platform,
                        .python = plan.python,
                        .role = payload.role,
                        .runtime = payload.package.runtime,
                        .uses_hip = uses_hip(artifact),
                        .gpus = payload.gpus,
                        .gpu_folder = artifact.gpu_folder,
                        .device_targets = covered_targets(plan, rules),
                        .requirements = plan.requirements,
                        .dependencies = payload.dependencies,
                        .externals = payload.externals,
                        .version_files = payload.package.version_files,
                        .inputs = inputs_of(payload),
                        .added_files = added_files(plan, payload)};
  for (const PlannedArtifact* sibling : artifact.siblings) record.sibling_files.push_back(sibling->plan.file);
  return record;
}

}  // namespace rockpack
