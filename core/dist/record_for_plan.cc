#include "core/dist/record_for_plan.h"

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "core/dist/current_job.h"
#include "core/rocm/coverage.h"
#include "core/rocm/gpus.h"
#include "core/rocm/libraries.h"

namespace rockpack {
namespace {

bool uses_hip_itself(const Plan& plan) {
  const auto is_hip = [](const LibraryUse& use) { return is_hip_runtime(fs::path(use.name).filename()); };
  return std::ranges::any_of(plan.variant->files(plan.package), [&](FileId id) {
    const StagedFile& file = plan.variant->graph()[id];
    return file.device_code || std::ranges::any_of(file.uses, is_hip) ||
           (file.elf && is_hip_runtime(file.name()));
  });
}

// `digests` remembers the input wheels, since one may become many artifacts.
std::vector<RecordedInput> inputs_of(const Plan& plan, std::map<fs::path, std::string>& digests) {
  std::vector<RecordedInput> inputs;
  if (const fs::path& wheel = plan.payload().config.wheel; !wheel.empty()) {
    std::string& digest = digests[wheel];
    if (digest.empty()) digest = to_hex(sha256(Content::of_file(wheel)));
    inputs.push_back({.name = wheel.filename(), .sha256 = digest});
  }
  std::set<std::string> seen;
  const auto add = [&](const std::shared_ptr<const Origin>& origin) {
    if (origin && seen.insert(origin->name).second)
      inputs.push_back({.name = origin->name, .purl = origin->purl});
  };
  for (const FileId id : plan.variant->files(plan.package)) add(plan.variant->graph()[id].origin);
  if (plan.payload().as_device) std::ranges::for_each(plan.payload().as_device->origins, add);
  return inputs;
}

std::vector<RecordedFile> added_files(const Plan& plan) {
  IdTable<FileId, const PackageFile*> placed(plan.variant->graph().file_count());
  for (const PackageFile& file : plan.files)
    if (file.staged && !placed[*file.staged]) placed[*file.staged] = &file;

  std::vector<RecordedFile> added;
  for (const PackageFile& file : plan.files) {
    const Reason reason = file.staged ? plan.variant->graph()[*file.staged].reason : Reason{};
    if (reason.kind == Reason::Kind::input) continue;
    const bool has_parent = reason.parent && reason.kind != Reason::Kind::included && placed[*reason.parent];
    added.push_back(
        {file.archive_path, to_string(reason.kind), has_parent ? placed[*reason.parent]->archive_path : ""});
  }
  return added;
}

// The coverage check holds a host and each device package to the GPUs that they were split for.
void note_split(const Plans& plans, ArtifactId id, ArtifactRecord& record) {
  const Payload& payload = plans[id].payload();
  if (!payload.as_host && !payload.as_device) return;
  record.device_targets = amd_targets(plans[id].variant->gpus(plans[id].package));
  if (payload.as_device) {
    record.host = plans[host_of(plans, id).value()].name;
    record.is_shared = payload.as_device->is_shared;
    record.family = payload.as_device->family;
    return;
  }
  for (const ArtifactId device : device_packages_of(plans, id))
    if (const DeviceRole& role = *plans[device].payload().as_device; !role.is_shared)
      record.device_packages[processor_of(role.targets.front())] = plans[device].name;
}

}  // namespace

IdTable<ArtifactId, ArtifactRecord> records_for(const Plans& plans, const Config& config) {
  IdTable<ArtifactId, ArtifactRecord> records(plans.size());
  std::map<fs::path, std::string> digests;
  for (const ArtifactId id :
       dependencies_first(plans.ids(), [&](ArtifactId each) { return plans[each].siblings; })) {
    const Plan& plan = plans[id];
    const Payload& payload = plan.payload();
    records[id] = {.format = plan.format,
                   .name = plan.name,
                   .version = plan.version,
                   .source_version = payload.config.version,
                   .file = plan.file,
                   .channel_file = plan.channel_file,
                   .platform = plan.platform,
                   .python = plan.python,
                   .role = payload.role,
                   .runtime = payload.config.runtime,
                   .uses_hip = uses_hip_itself(plan),
                   .gpus = plan.variant->gpu_names(plan.package),
                   .gpu_folder = plan.variant->gpu_folder(),
                   .device_targets = covered_targets(plan, config.rules, config.verify.waive_coverage),
                   .requirements = plan.requirements,
                   .dependencies = plan.variant->dependencies(plan.package),
                   .externals = payload.externals,
                   .version_files = payload.config.version_files,
                   .job = current_job(),
                   .inputs = inputs_of(plan, digests),
                   .added_files = added_files(plan)};
    note_split(plans, id, records[id]);
    for (const ArtifactId sibling : plan.siblings) {
      records[id].sibling_files.push_back(plans[sibling].file);
      records[id].uses_hip |= records[sibling].uses_hip;
    }
  }
  return records;
}

}  // namespace rockpack
