// The part of the gate that relates packages to each other: groups, inherited verdicts and device packages.
// The verdict on one package from its own evidence is in gpu_verdict.cc.
#include "core/gate/gate.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/graph_walk.h"
#include "core/gate/gpu_verdict.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

using Judgements = IdTable<ArtifactId, Judgement>;

std::vector<std::string> dropped_tests(const GatePolicy& policy) {
  std::vector<std::string> globs;
  for (const auto& [excused, reason] : policy.waivers)
    if (excused.kind == Excused::Kind::test) globs.push_back(excused.name);
  return globs;
}

// Removes the "not run" checks of waived tests, which would otherwise keep their runs from counting. If a
// waived test ran and failed, that failure stays.
void forget_skipped_tests(Candidate& candidate, const ArtifactRuns& runs) {
  if (runs.used_drops.empty()) return;
  const auto is_dropped = [&](const Check& check) {
    return check.id.kind == CheckKind::test && check.outcome == Outcome::not_run &&
           std::ranges::none_of(runs.tests, [&](const TestConfig& test) {
             return id_of(test) == check.id || test.definition == check.definition;
           });
  };
  for (Evidence& run : candidate.evidence) std::erase_if(run.checks, is_dropped);
}

// Holds back a package that would otherwise be released. One that is already held keeps its own verdicts,
// which say more. An empty reason does nothing.
void hold(Judgement& judgement, const std::string& reason) {
  if (reason.empty() || !judgement.released()) return;
  for (GpuVerdict& verdict : judgement.verdicts) verdict = {verdict.gpu, Verdict::held, reason};
}

// Whether a package is released follows from what each package has shown by itself, which own() works out.
// The verdicts that it reports may be inherited, so run() takes each package after those it inherits from.
class Gate {
 public:
  Gate(Candidates candidates, const GatePolicy& policy, const Config& config)
      : candidates_(std::move(candidates)),
        policy_(policy),
        config_(config),
        manifest_(manifest_of(candidates_)),
        required_(required_runs(manifest_, config, dropped_tests(policy))),
        groups_(manifest_.groups()),
        group_of_(manifest_.size()),
        own_(manifest_.size()),
        judgements_(manifest_.size()) {
    for (const ArtifactId id : manifest_.ids()) {
      for (Evidence& run : candidates_[id].evidence) void_if_outdated(run, manifest_, id);
      forget_skipped_tests(candidates_[id], required_[id]);
      if (!manifest_[id].has_file()) failed_builds_.push_back(id);
    }
    for (const std::vector<ArtifactId>& group : groups_)
      for (const ArtifactId id : group) group_of_[id] = &group;
  }

  Judgements run() {
    for (const ArtifactId id :
         dependencies_first(manifest_.ids(), [&](ArtifactId each) { return sources_of(each); })) {
      Judgement& judgement = judgements_[id] = own(id);
      const std::string reason = why_held(id);
      // A host package or a shared one that is held back keeps its own verdicts, since it may have no device
      // package to take them from.
      if (judgement.released() && (reason.empty() || !needs_device_package(manifest_[id].split_role)))
        inherit(judgement, sources_of(id));
      note_waivers(id, judgement);
      hold(judgement, reason);
      explain_if_skipped(id, judgement);
    }
    return std::move(judgements_);
  }

 private:
  bool inherits(ArtifactId id) const {
    return policy_.channel.require == Level::gpu && !required_[id].inherits_from.empty();
  }

  // The packages whose verdicts this one takes. A host package takes those of its device packages that have
  // passed, and is released with them. The others can be published later.
  std::vector<ArtifactId> sources_of(ArtifactId id) {
    if (inherits(id)) return required_[id].inherits_from;
    std::vector<ArtifactId> devices = manifest_.device_packages_of(id);
    std::erase_if(devices, [&](ArtifactId device) { return blocker_of(device).has_value(); });
    return devices;
  }

  Judgement by_evidence(ArtifactId id, Level require) const {
    const ArtifactRuns& runs = required_[id];
    const Rules& rules = terms_of(manifest_[id], config_).rules;
    Judgement judgement;
    for (const GpuSpec& gpu : runs.gpus.empty() ? std::vector{GpuSpec()} : runs.gpus)
      add_gpu_verdict({candidates_[id], gpu, require, runs, policy_, rules}, judgement);
    return judgement;
  }

  // With --split-gpus, each member of a family has its own device package. A pass on one member counts for
  // the others, as it does within a single package, unless some member has failed. A member that is missing
  // from the dist might have failed, so it rules this out too.
  std::optional<GpuVerdict> pass_of_family(ArtifactId id) const {
    const ArtifactRecord& record = manifest_[id];
    const std::optional<ArtifactId> host = manifest_.host_of(id);
    if (record.family.empty() || !host || policy_.channel.require != Level::gpu ||
        policy_.channel.every_family_member)
      return std::nullopt;
    std::optional<GpuVerdict> pass;
    std::vector<std::string> missing =
        parse_gpu_specs({record.family}, terms_of(record, config_).rules).at(0).targets;
    for (const ArtifactId member : manifest_.device_packages_of(*host)) {
      if (std::erase(missing, manifest_[member].gpus.at(0)) == 0) continue;
      for (const GpuVerdict& each : by_evidence(member, Level::gpu).verdicts) {
        if (each.verdict > Verdict::not_run || !manifest_[member].has_file()) return std::nullopt;
        if (each.verdict == Verdict::passed || each.verdict == Verdict::superseded) pass = each;
      }
    }
    return missing.empty() ? pass : std::nullopt;
  }

  // What the package's own evidence and record say, whatever becomes of the others.
  const Judgement& own(ArtifactId id) {
    if (own_[id]) return *own_[id];
    // A package that inherits its GPU verdicts needs only the lower levels itself.
    const Level heirs_level = required_[id].has_test_at(Level::dispatch) ? Level::dispatch : Level::load;
    Judgement& judgement =
        own_[id].emplace(by_evidence(id, inherits(id) ? heirs_level : policy_.channel.require));
    // A device package that relies on another member's GPU run still has to pass the dispatch level.
    if (const auto pass = judgement.released() || inherits(id) ? std::nullopt : pass_of_family(id)) {
      judgement = by_evidence(id, Level::dispatch);
      for (GpuVerdict& each : judgement.verdicts) {
        if (each.verdict != Verdict::not_required) continue;
        each.verdict = pass->verdict;
        each.reason = fmt::format("as a member of {}: {}", manifest_[id].family, pass->reason);
      }
    }
    for (const ArtifactId failed : failed_builds_)
      if (manifest_[failed].is_rebuild_of(manifest_[id]))
        hold(judgement, "it is from before a build that failed: " + manifest_[failed].failure.text);
    for (const std::string& file : manifest_.missing_siblings(id))
      hold(judgement, fmt::format("it needs {}, which is missing", file));
    hold(judgement, candidates_[id].obstacle);
    for (const Regression& regression : candidates_[id].regressions)
      if (!waiver_for(regression))
        hold(judgement, fmt::format("{}; --waive {}=REASON accepts that", regression.reason,
                                    to_string(regression.waivers.front())));
    return judgement;
  }

  // The package that keeps this one's group from being released, if any. Packages that dependencies connect
  // are released together or not at all. A group of device packages also needs its host packages to have
  // passed, and a group with a host package needs at least one of its device packages to be released.
  std::optional<ArtifactId> blocker_of(ArtifactId id) {
    const auto [known, is_new] = blockers_.try_emplace(group_of_[id]);
    if (!is_new) return known->second;
    std::vector<ArtifactId> members = *group_of_[id];
    if (has_host(manifest_[id].split_role))
      members = dependencies_first(members, [&](ArtifactId each) { return manifest_.siblings(each); });
    for (const ArtifactId member : members)
      if (!own(member).released()) known->second = member;
    for (const ArtifactId member : *group_of_[id])
      if (!known->second && needs_device_package(manifest_[member].split_role) && sources_of(member).empty())
        known->second = member;
    return known->second;
  }

  // Why another package holds this one back, or "" if none does.
  std::string why_held(ArtifactId id) {
    const std::optional<ArtifactId> host = manifest_.host_of(id);
    const std::optional<ArtifactId> blocker =
        host && !blocker_of(id) && blocker_of(*host) ? host : blocker_of(id);
    if (!blocker) return "";
    if (blocker == id) return "no device package that goes with it is released";
    const bool needs_it = host && std::ranges::count(manifest_.all_siblings(id), *blocker) > 0;
    return fmt::format("it {} {}, which is held back", needs_it ? "needs" : "goes only with",
                       manifest_[*blocker].file_name());
  }

  // The verifier skips a device package whose host package has failed, so verifying again would not help.
  void explain_if_skipped(ArtifactId id, Judgement& judgement) const {
    const std::optional<ArtifactId> host = manifest_.host_of(id);
    if (!host || !manifest_[*host].is_broken() || !candidates_[id].evidence.empty()) return;
    for (GpuVerdict& each : judgement.verdicts)
      if (each.verdict == Verdict::not_run) each.reason = "not verified, since its host package has failed";
  }

  // Replaces the heir's verdicts with the worst verdict of its sources for each GPU.
  void inherit(Judgement& heir, const std::vector<ArtifactId>& sources) const {
    if (!sources.empty()) heir.verdicts.clear();
    for (const ArtifactId id : sources) {
      const Judgement& source = judgements_[id];
      heir.waivers.insert(source.waivers.begin(), source.waivers.end());
      heir.supersessions.insert(source.supersessions.begin(), source.supersessions.end());
      for (GpuVerdict verdict : source.verdicts) {
        verdict.reason = fmt::format("as {}: {}", manifest_[id].name, verdict.reason);
        const auto same = std::ranges::find(heir.verdicts, verdict.gpu, &GpuVerdict::gpu);
        if (same == heir.verdicts.end()) {
          heir.verdicts.push_back(verdict);
        } else if (verdict.verdict > same->verdict) {
          *same = verdict;
        }
      }
    }
  }

  const Excused* waiver_for(const Regression& regression) const {
    for (const Excused& each : regression.waivers)
      if (policy_.waivers.contains(each)) return &each;
    return nullptr;
  }

  // Records the waivers that are about the whole package rather than one GPU's run: those of tests and of
  // regressions.
  void note_waivers(ArtifactId id, Judgement& judgement) const {
    const auto note = [&](const Excused& excused, const std::string& what) {
      const std::string& reason = judgement.waivers[excused] = policy_.waivers.at(excused);
      for (GpuVerdict& each : judgement.verdicts) {
        if (each.verdict > Verdict::waived) continue;
        each.verdict = Verdict::waived;
        each.reason += fmt::format("; {}: {}", what, reason);
      }
    };
    for (const std::string& glob : required_[id].used_drops)
      note({Excused::Kind::test, glob}, "without the test " + glob);
    for (const Regression& regression : candidates_[id].regressions)
      if (const Excused* waiver = waiver_for(regression)) note(*waiver, regression.reason);
  }

  Candidates candidates_;
  const GatePolicy& policy_;
  const Config& config_;
  const Manifest manifest_;
  const RequiredRuns required_;
  const std::vector<std::vector<ArtifactId>> groups_;
  IdTable<ArtifactId, const std::vector<ArtifactId>*> group_of_;
  std::vector<ArtifactId> failed_builds_;
  IdTable<ArtifactId, std::optional<Judgement>> own_;
  std::map<const std::vector<ArtifactId>*, std::optional<ArtifactId>> blockers_;
  Judgements judgements_;
};

}  // namespace

Manifest manifest_of(const Candidates& candidates) {
  std::vector<ArtifactRecord> records;
  for (const Candidate& candidate : candidates) records.push_back(candidate.record);
  return Manifest(std::move(records));
}

Judgements judge(Candidates candidates, const GatePolicy& policy, const Config& config) {
  return Gate(std::move(candidates), policy, config).run();
}

}  // namespace rockpack
