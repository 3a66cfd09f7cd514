#include "core/plan/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/check/check.h"
#include "core/plan/gpu_variant.h"
#include "core/stage/stage.h"

namespace rockpack {
namespace {

std::vector<std::vector<GpuSpec>> gpu_sets(const Config& config) {
  const std::vector<GpuSpec> entries = parse_gpu_specs(config.gpus, config.rules);
  if (!config.each_gpu) return {entries};
  if (entries.empty()) {
    throw Error(Diagnostic{.message = "--each-gpu needs GPUs", .help = "name them with --gpu or `gpus:`"},
                ExitCode::usage);
  }
  std::vector<std::vector<GpuSpec>> sets;
  for (const GpuSpec& entry : entries) sets.push_back({entry});
  return sets;
}

const std::vector<std::string>& formats_of(const Payload& payload, const Config& config) {
  return payload.package.formats.empty() ? config.formats : payload.package.formats;
}

// Its siblings and theirs.
std::vector<const PlannedArtifact*> all_siblings(const PlannedArtifact& artifact) {
  std::vector<const PlannedArtifact*> all = artifact.siblings;
  for (const PlannedArtifact* sibling : artifact.siblings)
    for (const PlannedArtifact* further : all_siblings(*sibling)) add_once(all, further);
  return all;
}

void add_suppliers(const Payload& payload, StaticSubject& subject) {
  append(subject.externals, payload.externals);
  for (const fs::path& folder : payload.site_packages_folders)
    add_once(subject.site_packages_folders, folder);
  for (const fs::path& prefix : payload.conda_prefixes) add_once(subject.conda_prefixes, prefix);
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

// The artifacts of one set of GPUs.
class VariantPlanner {
 public:
  VariantPlanner(std::vector<Payload> payloads, const std::vector<GpuSpec>& gpus, const Config& config)
      : payloads_(std::make_shared<const std::vector<Payload>>(std::move(payloads))),
        gpus_(gpus),
        config_(config) {}

  void plan(const Formats& formats, const ElfEditor& edit, std::deque<PlannedArtifact>& artifacts,
            Diagnostics& diagnostics) {
    for (size_t index = 0; index < payloads_->size(); ++index) {
      const Payload& payload = (*payloads_)[index];
      for (const std::string& format : formats_of(payload, config_)) {
        if (planned_.contains({index, format})) continue;
        PlannedArtifact& artifact = artifacts.emplace_back();
        artifact.format = &formats.named(format);
        artifact.payload = {payloads_, &payload};
        if (config_.each_gpu) artifact.gpu_folder = replace_all(gpus_.front().name, ":", "-");
        artifact.siblings = linked_siblings(payload, format);
        lay_out(artifact, edit, diagnostics);
        planned_[{index, format}] = &artifact;
      }
    }
    for (const auto& [key, artifact] : planned_) add_required_siblings(*artifact);
    for (const auto& [key, artifact] : planned_) check(*artifact);
  }

 private:
  PlannedArtifact* sibling_named(const std::string& name, const Payload& payload,
                                 const std::string& format) const {
    const auto found = planned_.find({find_sibling(*payloads_, payload, name), format});
    return found == planned_.end() ? nullptr : found->second;
  }

  std::vector<const PlannedArtifact*> linked_siblings(const Payload& payload,
                                                      const std::string& format) const {
    std::vector<const PlannedArtifact*> siblings;
    for (const Dependency& dependency : payload.dependencies) {
      if (dependency.kind != Provider::Kind::sibling) continue;
      if (siblings.emplace_back(sibling_named(dependency.name, payload, format)) != nullptr) continue;
      throw Error(Diagnostic{.message = fmt::format("the {} package of {} needs {} in that format", format,
                                                    payload.package.name, dependency.name),
                             .help = "give both the same `formats:`"},
                  ExitCode::usage);
    }
    return siblings;
  }

  static void lay_out(PlannedArtifact& artifact, const ElfEditor& edit, Diagnostics& diagnostics) {
    std::vector<const Plan*> plans;
    std::vector<const Payload*> payloads;
    for (const PlannedArtifact* sibling : all_siblings(artifact)) {
      plans.push_back(&sibling->plan);
      payloads.push_back(sibling->payload.get());
    }
    artifact.plan = artifact.format->plan(*artifact.payload, plans, diagnostics);
    diagnostics.throw_if_errors(ExitCode::failed);
    relocate(artifact.plan, *artifact.payload, plans, payloads, edit);
  }

  // A package that its metadata requires is installed with it too, though no library links the two.
  void add_required_siblings(PlannedArtifact& artifact) const {
    for (const std::string& required : artifact.plan.required_names) {
      for (const auto& [key, other] : planned_) {
        const bool is_meant =
            normalize_project_name(other->plan.name) == normalize_project_name(required) &&
            other == sibling_named(other->payload->package.name, *artifact.payload, artifact.plan.format);
        if (is_meant && std::ranges::count(all_siblings(*other), &artifact) == 0)
          add_once(artifact.siblings, other);
      }
    }
  }

  void check(PlannedArtifact& artifact) const {
    StaticSubject subject{.package = &artifact.plan, .role = artifact.payload->role, .gpus = gpus_};
    add_suppliers(*artifact.payload, subject);
    for (const PlannedArtifact* sibling : all_siblings(artifact)) {
      subject.siblings.push_back(&sibling->plan);
      add_suppliers(*sibling->payload, subject);
    }
    artifact.static_checks = run_static_checks(subject, config_);
  }

  std::shared_ptr<const std::vector<Payload>> payloads_;
  const std::vector<GpuSpec>& gpus_;
  const Config& config_;
  std::map<std::pair<size_t, std::string>, PlannedArtifact*> planned_;  // By payload and format.
};

}  // namespace

std::deque<PlannedArtifact> plan_artifacts(const std::vector<Payload>& staged, const Config& config,
                                           const Formats& formats, const ElfEditor& edit,
                                           Diagnostics& diagnostics) {
  std::deque<PlannedArtifact> artifacts;
  for (const std::vector<GpuSpec>& gpus : gpu_sets(config)) {
    VariantPlanner(variant_for(staged, gpus, config, diagnostics), gpus, config)
        .plan(formats, edit, artifacts, diagnostics);
  }
  refuse_shared_paths(artifacts, diagnostics);
  return artifacts;
}

}  // namespace rockpack
