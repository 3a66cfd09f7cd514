// Makes an artifact's record from its plan and from what the static checks found. See write.h.
#include <algorithm>
#include <set>

#include "base/digest.h"
#include "core/dist/current_job.h"
#include "core/dist/write.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

// `digests` caches the SHA-256 of each input wheel, since one wheel may become many artifacts.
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
  std::ranges::for_each(plan.payload().as_device.origins, add);
  return inputs;
}

// Adds what --split-gpus made of the package. The targets of a host package or a device package are the GPUs
// that it was split for, which the coverage check makes sure that it covers.
void note_split(const Plans& plans, ArtifactId id, ArtifactRecord& record) {
  const Payload& payload = plans[id].payload();
  if (payload.split_role == SplitRole::plain) return;
  record.facts.targets = amd_targets(plans[id].gpus);
  if (has_host(payload.split_role)) {
    record.host = plans[host_of(plans, id).value()].name;
    // A device package is described together with its host package, so these are the host package's.
    record.facts.modules.clear();
    record.facts.commands.clear();
    return;
  }
  for (const ArtifactId device : device_packages_of(plans, id))
    if (plans[device].payload().split_role == SplitRole::device)
      record.device_packages[processor_of(plans[device].gpus.front().name)] = plans[device].name;
}

}  // namespace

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

IdTable<ArtifactId, ArtifactRecord> records_for(const Plans& plans, const Findings& findings) {
  IdTable<ArtifactId, ArtifactRecord> records(plans.size());
  std::map<fs::path, std::string> digests;
  for (const ArtifactId id : plans.ids()) {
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
                   .facts = findings[id].facts,
                   .terms = findings[id].terms,
                   .gpus = plan.variant->gpu_names(plan.package),
                   .gpu_folder = plan.variant->gpu_folder(),
                   .split_role = payload.split_role,
                   .family = payload.as_device.family,
                   .requirements = plan.requirements,
                   .dependencies = plan.variant->dependencies(plan.package),
                   .externals = payload.externals,
                   .version_files = payload.config.version_files,
                   .job = current_job(),
                   .inputs = inputs_of(plan, digests),
                   .added_files = added_files(plan)};
    note_split(plans, id, records[id]);
    for (const ArtifactId sibling : plan.siblings) records[id].sibling_files.push_back(plans[sibling].file);
  }
  return records;
}

}  // namespace rockpack
