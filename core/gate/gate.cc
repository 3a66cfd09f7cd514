#include "core/gate/gate.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/gate/gpu_verdict.h"
#include "core/gate/what_was_tested.h"

namespace rockpack {
namespace {

using Judgements = IdTable<ArtifactId, Judgement>;

Judgement judge_alone(const Candidate& candidate, const ArtifactRuns& runs, Level require,
                      const GatePolicy& policy, const Rules& rules) {
  Judgement judgement;
  for (const std::string& gpu : runs.gpus.empty() ? std::vector<std::string>{no_gpu} : runs.gpus)
    add_gpu_verdict({.candidate = candidate,
                     .gpu = gpu,
                     .require = require,
                     .required = runs,
                     .policy = policy,
                     .rules = rules},
                    judgement);
  return judgement;
}

std::vector<std::string> dropped_tests(const GatePolicy& policy) {
  std::vector<std::string> globs;
  for (const auto& [name, reason] : policy.waivers)
    if (name.starts_with(test_waiver_prefix)) globs.push_back(name.substr(test_waiver_prefix.size()));
  return globs;
}

// A dropped test may also have been skipped. Its failures stay.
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

void note_waiver(Judgement& judgement, const std::string& name, const std::string& what,
                 const GatePolicy& policy) {
  const std::string& reason = judgement.waivers[name] = policy.waivers.at(name);
  for (GpuVerdict& each : judgement.verdicts) {
    if (each.verdict > Verdict::waived) continue;
    each.verdict = Verdict::waived;
    each.reason += fmt::format("; {}: {}", what, reason);
  }
}

// What a package that inherits its GPU verdicts has to pass itself.
Level own_level(const ArtifactRuns& runs) {
  return std::ranges::count(runs.tests, Level::dispatch, &TestConfig::level) > 0 ? Level::dispatch
                                                                                 : Level::load;
}

// For each GPU, the worst verdict of its sources.
void inherit(Judgement& heir, const std::vector<ArtifactId>& sources, const Manifest& manifest,
             const Judgements& judgements) {
  heir.verdicts.clear();
  for (const ArtifactId id : sources) {
    const Judgement& source = judgements[id];
    heir.waivers.insert(source.waivers.begin(), source.waivers.end());
    heir.supersessions.insert(source.supersessions.begin(), source.supersessions.end());
    for (GpuVerdict verdict : source.verdicts) {
      verdict.reason = fmt::format("as {}: {}", manifest[id].name, verdict.reason);
      const auto same = std::ranges::find(heir.verdicts, verdict.gpu, &GpuVerdict::gpu);
      if (same == heir.verdicts.end()) {
        heir.verdicts.push_back(verdict);
      } else if (verdict.verdict > same->verdict) {
        *same = verdict;
      }
    }
  }
}

void hold(Judgement& judgement, const std::string& reason) {
  if (!judgement.released()) return;
  for (GpuVerdict& verdict : judgement.verdicts) verdict = {verdict.gpu, Verdict::held, reason};
}

void judge_regressions(const Candidate& candidate, const GatePolicy& policy, Judgement& judgement) {
  for (const Regression& regression : candidate.regressions) {
    const auto name = std::ranges::find_if(
        regression.waivers, [&](const std::string& each) { return policy.waivers.contains(each); });
    if (name == regression.waivers.end()) {
      hold(judgement,
           fmt::format("{}; --waive {}=REASON accepts that", regression.reason, regression.waivers.front()));
    } else {
      note_waiver(judgement, *name, regression.reason, policy);
    }
  }
}

// Packages that dependencies connect go out together or not at all.
void hold_groups_together(const Manifest& manifest, bool of_devices, Judgements& judgements) {
  for (const std::vector<ArtifactId>& group : manifest.groups()) {
    if (manifest[group.front()].host.empty() == of_devices) continue;
    const auto held =
        std::find_if(group.rbegin(), group.rend(), [&](ArtifactId id) { return !judgements[id].released(); });
    if (held == group.rend()) continue;
    for (const ArtifactId id : group)
      hold(judgements[id],
           fmt::format("it goes only with {}, which is held back", manifest[*held].file_name()));
  }
}

void hold_devices_with_siblings(const Manifest& manifest, Judgements& judgements) {
  for (const ArtifactId id : manifest.ids()) {
    for (const ArtifactId sibling :
         manifest[id].host.empty() ? std::vector<ArtifactId>() : manifest.all_siblings(id))
      if (!judgements[sibling].released())
        hold(judgements[id], fmt::format("it needs {}, which is held back", manifest[sibling].file_name()));
  }
}

// A host goes out with the device packages that have passed. The others can follow.
void judge_by_device_packages(const Manifest& manifest, Judgements& judgements) {
  for (const ArtifactId id : manifest.ids()) {
    if (!manifest[id].needs_device_package() || !judgements[id].released()) continue;
    std::vector<ArtifactId> devices = manifest.device_packages_of(id);
    std::erase_if(devices, [&](ArtifactId device) { return !judgements[device].released(); });
    if (devices.empty()) {
      hold(judgements[id], "no device package that goes with it is released");
    } else {
      inherit(judgements[id], devices, manifest, judgements);
    }
  }
}

// A pass on one member of a family counts for all, as it does in one package, unless another has failed. One
// that is missing, as from a channel, may have.
std::optional<GpuVerdict> pass_of_family(const Manifest& manifest, ArtifactId id,
                                         const Judgements& judgements, const Rules& rules) {
  const std::optional<ArtifactId> host = manifest.host_of(id);
  if (manifest[id].family.empty() || !host) return std::nullopt;
  std::optional<GpuVerdict> pass;
  std::vector<std::string> missing = required_spec(manifest[id].family, manifest[id], rules).targets;
  for (const ArtifactId member : manifest.device_packages_of(*host)) {
    for (const GpuVerdict& each : judgements[member].verdicts) {
      if (std::erase(missing, each.gpu) == 0) continue;
      if (each.verdict > Verdict::not_run) return std::nullopt;
      if (each.verdict == Verdict::passed || each.verdict == Verdict::superseded) pass = each;
    }
  }
  return missing.empty() ? pass : std::nullopt;
}

void judge_by_families(const Candidates& candidates, const Manifest& manifest, const RequiredRuns& required,
                       const GatePolicy& policy, const Rules& rules, Judgements& judgements) {
  if (policy.channel.require != Level::gpu || policy.channel.every_family_member) return;
  const Judgements before = judgements;
  for (const ArtifactId id : manifest.ids()) {
    const std::optional<GpuVerdict> pass =
        before[id].released() ? std::nullopt : pass_of_family(manifest, id, before, rules);
    if (!pass) continue;
    judgements[id] = judge_alone(candidates[id], required[id], own_level(required[id]), policy, rules);
    for (GpuVerdict& each : judgements[id].verdicts) {
      if (each.verdict != Verdict::not_required) continue;
      each.verdict = pass->verdict;
      each.reason = fmt::format("as a member of {}: {}", manifest[id].family, pass->reason);
    }
  }
}

}  // namespace

Manifest manifest_of(const Candidates& candidates) {
  std::vector<ArtifactRecord> records;
  for (const Candidate& candidate : candidates) records.push_back(candidate.record);
  return Manifest(std::move(records));
}

Judgements judge(Candidates candidates, const GatePolicy& policy, const Config& config) {
  const Manifest manifest = manifest_of(candidates);
  const RequiredRuns required = required_runs(manifest, config, dropped_tests(policy));
  for (const ArtifactId id : manifest.ids()) {
    for (Evidence& run : candidates[id].evidence) void_if_outdated(run, manifest, id);
    forget_skipped_tests(candidates[id], required[id]);
  }
  const auto inherits = [&](ArtifactId id) {
    return policy.channel.require == Level::gpu && !required[id].inherits_from.empty();
  };

  Judgements judgements;
  for (const ArtifactId id : manifest.ids())
    judgements.add(judge_alone(candidates[id], required[id],
                               inherits(id) ? own_level(required[id]) : policy.channel.require, policy,
                               config.rules));
  judge_by_families(candidates, manifest, required, policy, config.rules, judgements);
  // Device packages come first, since hosts take their verdicts from them, and other packages from hosts.
  for (const bool is_devices_turn : {true, false}) {
    for (const ArtifactId id : manifest.ids()) {
      if (manifest[id].host.empty() == is_devices_turn) continue;
      if (inherits(id) && judgements[id].released())
        inherit(judgements[id], required[id].inherits_from, manifest, judgements);
      for (const std::string& glob : required[id].used_drops)
        note_waiver(judgements[id], std::string(test_waiver_prefix) + glob, "without the test " + glob,
                    policy);
      judge_regressions(candidates[id], policy, judgements[id]);
      for (const std::string& file : manifest.missing_siblings(id))
        hold(judgements[id], fmt::format("it needs {}, which is missing", file));
    }
    hold_devices_with_siblings(manifest, judgements);
    hold_groups_together(manifest, is_devices_turn, judgements);
    if (is_devices_turn) judge_by_device_packages(manifest, judgements);
  }
  hold_devices_with_siblings(manifest, judgements);
  return judgements;
}

}  // namespace rockpack
