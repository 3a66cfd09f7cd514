#include "core/plan/planner.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/plan/gpu_variant.h"
#include "core/stage/stage.h"
#include "core/verify/static_checks.h"
#include "formats/text.h"

namespace rockpack {
namespace {

std::vector<std::vector<GpuEntry>> gpu_sets(const Config& config) {
  const std::vector<GpuEntry> entries = parse_gpu_entries(config.gpus, config.rules);
  if (!config.each_gpu) return {entries};
  if (entries.empty()) {
    throw Error(Diagnostic{.message = "--each-gpu needs GPUs", .help = "name them with --gpu or `gpus:`"},
                ExitCode::usage);
  }
  std::vector<std::vector<GpuEntry>> sets;
  for (const GpuEntry& entry : entries) sets.push_back({entry});
  return sets;
}

const std::vector<std::string>& formats_of(const Payload& payload, const Config& config) {
  return payload.package.formats.empty() ? config.formats : payload.package.formats;
}

template <class Item>
void append_new(std::vector<Item>& items, const std::vector<Item>& more) {
  for (const Item& item : more)
    if (std::ranges::count(items, item) == 0) items.push_back(item);
}

// Its siblings and theirs.
std::vector<const PlannedArtifact*> all_siblings(const PlannedArtifact& artifact) {
  std::vector<const PlannedArtifact*> all = artifact.siblings;
  for (const PlannedArtifact* sibling : artifact.siblings) append_new(all, all_siblings(*sibling));
  return all;
}

void add_suppliers(const Payload& payload, StaticSubject& subject) {
  std::ranges::copy(payload.externals, std::back_inserter(subject.externals));
  append_new(subject.site_packages_folders, payload.site_packages_folders);
  append_new(subject.conda_prefixes, payload.conda_prefixes);
}

void refuse_shared_paths(const std::deque<PlannedArtifact>& artifacts, Diagnostics& diagnostics) {
  const auto input_of = [](const PlannedArtifact& artifact) {
    const PackageConfig& package = artifact.payload->package;
    return package.wheel.empty() ? package.name : package.wheel.string();
  };
  std::map<fs::path, const PlannedArtifact*> by_path;
  for (const PlannedArtifact& artifact : artifacts) {
    const auto [first, is_new] = by_path.emplace(artifact.path(), &artifact);
    if (is_new) continue;
    diagnostics.error(
        {.message = "two packages would be written to " + artifact.path().string(),
         .notes = {"one from " + input_of(*first->second), "the other from " + input_of(artifact)},
         .help = "build one of them, or give each its own -o"});
  }
}

class Planner {
 public:
  Planner(const Config& config, const Formats& formats, const ElfEditor& edit, Diagnostics& diagnostics)
      : config_(config), formats_(formats), edit_(edit), diagnostics_(diagnostics) {}

  void add_variant(const std::vector<Payload>& staged, const std::vector<GpuEntry>& gpus) {
    const auto payloads =
        std::make_shared<const std::vector<Payload>>(variant_for(staged, gpus, config_, diagnostics_));
    // By payload and format.
    std::map<std::pair<size_t, std::string>, const PlannedArtifact*> planned;
    for (size_t index = 0; index < payloads->size(); ++index) {
      const Payload& payload = (*payloads)[index];
      for (const std::string& format : formats_of(payload, config_)) {
        if (planned.contains({index, format})) continue;
        PlannedArtifact& artifact = artifacts.emplace_back();
        artifact.format = &formats_.named(format);
        artifact.payload = {payloads, &payload};
        if (config_.each_gpu) artifact.gpu_folder = replace_all(gpus.front().name, ":", "-");
        for (const Dependency& dependency : payload.dependencies) {
          if (dependency.kind != Provider::Kind::sibling) continue;
          const auto sibling = planned.find({find_sibling(*payloads, payload, dependency.name), format});
          if (sibling == planned.end()) {
            throw Error(Diagnostic{.message = fmt::format("the {} package of {} needs {} in that format",
                                                          format, payload.package.name, dependency.name),
                                   .help = "give both the same `formats:`"},
                        ExitCode::usage);
          }
          artifact.siblings.push_back(sibling->second);
        }
        plan(artifact, gpus);
        planned[{index, format}] = &artifact;
      }
    }
  }

  std::deque<PlannedArtifact> artifacts;

 private:
  void plan(PlannedArtifact& artifact, const std::vector<GpuEntry>& gpus) {
    std::vector<const Plan*> plans;
    std::vector<const Payload*> payloads;
    for (const PlannedArtifact* sibling : all_siblings(artifact)) {
      plans.push_back(&sibling->plan);
      payloads.push_back(sibling->payload.get());
    }
    artifact.plan = artifact.format->plan(*artifact.payload, plans, diagnostics_);
    diagnostics_.throw_if_errors(ExitCode::failed);
    link_plan(artifact.plan, *artifact.payload, plans, payloads, edit_);

    StaticSubject subject{.package = &artifact.plan,
                          .siblings = {plans.begin(), plans.end()},
                          .role = artifact.payload->role,
                          .gpus = gpus};
    add_suppliers(*artifact.payload, subject);
    for (const Payload* payload : payloads) add_suppliers(*payload, subject);
    artifact.static_checks = run_static_checks(subject, config_);
  }

  const Config& config_;
  const Formats& formats_;
  const ElfEditor& edit_;
  Diagnostics& diagnostics_;
};

}  // namespace

std::deque<PlannedArtifact> plan_artifacts(const std::vector<Payload>& staged, const Config& config,
                                           const Formats& formats, const ElfEditor& edit,
                                           Diagnostics& diagnostics) {
  Planner planner(config, formats, edit, diagnostics);
  for (const std::vector<GpuEntry>& gpus : gpu_sets(config)) planner.add_variant(staged, gpus);
  refuse_shared_paths(planner.artifacts, diagnostics);
  return std::move(planner.artifacts);
}

}  // namespace rockpack
