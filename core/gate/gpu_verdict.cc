#include "core/gate/gpu_verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/verify/levels.h"
#include "core/verify/test_selection.h"

namespace rockpack {
namespace {

bool is_nvidia(const std::string& target) { return target.starts_with("sm_"); }

std::string describe(const Check& check) {
  if (check.summary.starts_with(check.name)) return check.summary;
  return check.name + ": " + (check.summary.empty() ? to_string(check.outcome) : check.summary);
}

class CellJudge {
 public:
  CellJudge(const CellQuestion& question, Judgement& judgement)
      : question_(question),
        record_(question.candidate.record),
        runs_(question.candidate.evidence),
        judgement_(judgement) {
    const bool is_named = question.gpu != any_gpu && question.gpu != no_gpu;
    members_ =
        is_named ? parse_gpu_specs({question.gpu}, question.rules).at(0).targets : std::vector{question.gpu};
  }

  GpuVerdict decide() {
    if (record_.state == ArtifactRecord::State::build_failed)
      return cell(Verdict::build_failed, "build failed: " + record_.failure);
    if (!question_.candidate.damage.empty()) return cell(Verdict::changed, question_.candidate.damage);
    if (const std::optional<GpuVerdict> failure = standing_failure()) return *failure;
    if (record_.state == ArtifactRecord::State::broken)
      return cell(Verdict::failed, "it is marked broken: " + record_.failure);
    for (const Level level : {Level::static_checks, Level::load}) {
      if (level > question_.require) break;
      if (const std::string gap = required_level_gap(level); !gap.empty()) return cell(Verdict::not_run, gap);
    }
    GpuVerdict result = needs_gpu_run() ? judge_gpu_runs() : judge_without_gpu();
    if (superseded_.empty() || result.verdict > Verdict::waived) return result;
    return cell(std::max(result.verdict, Verdict::superseded), result.reason + "; " + superseded_);
  }

 private:
  using Reasons = std::map<std::string, std::string>;

  GpuVerdict cell(Verdict verdict, std::string reason) const {
    return {question_.gpu, verdict, std::move(reason)};
  }
  bool needs_gpu_run() const { return question_.require == Level::gpu && question_.gpu != no_gpu; }
  bool is_own(const Evidence& run) const { return run.sha256 == record_.archive.sha256; }
  bool counts(const Evidence& run) const {
    return run.device.hardware || question_.policy.channel.accept_emulated;
  }

  bool ran_on(const Evidence& run, const std::string& member) const {
    const std::string& device = run.device.target;
    if (device.empty()) return false;
    if (member != any_gpu) return code_runs_on(member, device, question_.rules);
    const auto runs_there = [&](const std::string& code) {
      return code_runs_on(code, device, question_.rules);
    };
    return !is_nvidia(device) &&
           (record_.device_targets.empty() || std::ranges::any_of(record_.device_targets, runs_there));
  }

  // Where no device was reached, what was asked for is all that is known.
  bool concerns(const Evidence& run, const std::string& member) const {
    if (member == no_gpu) return true;
    if (!run.device.target.empty()) return ran_on(run, member);
    if (member == any_gpu) return !run.gpu.empty() && !is_nvidia(run.gpu);
    return run.gpu == question_.gpu || run.gpu == any_gpu || processor_of(run.gpu) == processor_of(member);
  }

  bool concerns(const Evidence& run) const {
    return std::ranges::any_of(members_, [&](const std::string& member) { return concerns(run, member); });
  }

  // What a run left out up to `level`, or "".
  std::string skipped_in(const Evidence& run, Level level) const {
    for (const Check& check : run.checks) {
      if (check.level <= level && check.outcome != Outcome::passed) return describe(check);
    }
    if (worst_check(run, level) == nullptr) return "it stopped before the " + to_string(level) + " level";
    for (const TestConfig& test : question_.tests) {
      const bool is_due = level >= (test.needs_gpu ? Level::gpu : Level::load);
      if (is_due && std::ranges::count(run.checks, check_name(test), &Check::name) == 0)
        return check_name(test) + ": skipped, as verify was run without this config";
    }
    return "";
  }

  bool passed_on_gpu(const Evidence& run) const { return counts(run) && skipped_in(run, Level::gpu).empty(); }

  // The reason given for the entry, or else for `member`.
  std::optional<std::string> take_reason(const Reasons& given, Reasons& used,
                                         const std::string& member) const {
    for (const std::string& name : {question_.gpu, member, processor_of(member)}) {
      if (const auto found = given.find(name); found != given.end()) return used[name] = found->second;
    }
    return std::nullopt;
  }

  bool has_later_pass(const Evidence& failed, Level level) const {
    return std::ranges::any_of(runs_, [&](const Evidence& run) {
      if (run.time <= failed.time) return false;
      if (level != Level::gpu) return outcome_of(run, level) == Outcome::passed;
      const bool same_gpu = failed.device.target.empty() ||
                            processor_of(run.device.target) == processor_of(failed.device.target);
      return same_gpu && concerns(run) && passed_on_gpu(run);
    });
  }

  std::optional<GpuVerdict> standing_failure() {
    for (const Evidence& run : runs_) {
      for (const Check& check : run.checks) {
        if (!is_failure(check.outcome) || (check.level == Level::gpu && !concerns(run))) continue;
        const Verdict verdict = check.outcome == Outcome::failed ? Verdict::failed : Verdict::timed_out;
        if (!has_later_pass(run, check.level)) {
          const bool is_waived = question_.policy.waivers.contains(question_.gpu);
          return cell(verdict, describe(check) + (is_waived ? "; a waiver never covers a failure" : ""));
        }
        const auto reason =
            take_reason(question_.policy.supersessions, judgement_.supersessions, run.device.target);
        if (!reason) {
          return cell(verdict, fmt::format("{}; --supersede {}=REASON accepts the later pass",
                                           describe(check), question_.gpu));
        }
        superseded_ = "an earlier failure is superseded: " + *reason;
      }
    }
    return std::nullopt;
  }

  // No waiver covers this. Only the imports and the user's tests may have been skipped.
  std::string required_level_gap(Level level) const {
    std::string gap =
        question_.candidate.has_stale_evidence
            ? "its evidence is for another digest: run `rockpack verify` again"
            : fmt::format("the {0} level was not run: run `rockpack verify --level {0}`", to_string(level));
    for (const Evidence& run : runs_) {
      if (!is_own(run) || worst_check(run, level) == nullptr) continue;
      const auto lacking = std::ranges::find_if(run.checks, [&](const Check& check) {
        const bool may_skip = check.name == "imports" || check.name.starts_with("test: ");
        return check.level == level && check.outcome != Outcome::passed && !may_skip;
      });
      if (lacking == run.checks.end()) return "";
      gap = describe(*lacking);
    }
    return gap;
  }

  GpuVerdict waive_or_hold(const std::string& member, const std::string& gap) {
    if (const auto reason = take_reason(question_.policy.waivers, judgement_.waivers, member))
      return cell(Verdict::waived, *reason);
    return cell(Verdict::not_run, gap);
  }

  GpuVerdict judge_without_gpu() {
    const Level level = std::min(question_.require, Level::load);
    std::string gap;
    for (const Evidence& run : runs_) {
      if (!is_own(run) || worst_check(run, level) == nullptr) continue;
      gap = skipped_in(run, level);
      if (!gap.empty()) continue;
      const std::string passed = level == Level::load ? "static and load passed" : "static passed";
      if (question_.gpu == no_gpu) return cell(Verdict::passed, passed);
      return cell(Verdict::not_required, passed + ", and no GPU run is required");
    }
    return waive_or_hold(question_.gpu, gap);
  }

  // Why no run counts for these members: that of the run that came closest.
  std::string gpu_gap(const std::vector<std::string>& members) const {
    std::string gap = "no runner verified it on this GPU";
    bool reached_device = false;
    for (const Evidence& run : runs_) {
      const auto is_concerned = [&](const std::string& member) { return concerns(run, member); };
      if (std::ranges::none_of(members, is_concerned) || (reached_device && run.device.target.empty()))
        continue;
      reached_device = !run.device.target.empty();
      const std::string skipped = skipped_in(run, Level::gpu);
      if (!reached_device) {
        const Check* device = worst_check(run, Level::gpu);
        if (device != nullptr) gap = "no runner had this GPU: " + device->summary;
      } else {
        gap = skipped.empty() ? "it passed on an emulated GPU only, which this channel does not count"
                              : skipped;
      }
    }
    return gap;
  }

  GpuVerdict judge_gpu_runs() {
    std::vector<std::string> passes;
    std::vector<std::string> missing;
    for (const std::string& member : members_) {
      const auto pass = std::ranges::find_if(
          runs_, [&](const Evidence& run) { return ran_on(run, member) && passed_on_gpu(run); });
      if (pass == runs_.end()) {
        missing.push_back(member);
      } else {
        passes.push_back(fmt::format("{} ({}{})", processor_of(pass->device.target),
                                     pass->device.hardware ? "hardware" : "emulated",
                                     is_own(*pass) ? "" : ", inherited"));
      }
    }
    const bool needs_all = question_.policy.channel.every_family_member && members_.size() > 1;
    if (needs_all ? missing.empty() : !passes.empty())
      return cell(Verdict::passed, "on " + join(passes, ", "));
    if (!needs_all) return waive_or_hold(question_.gpu, gpu_gap(missing));

    GpuVerdict result;
    std::erase_if(missing, [&](const std::string& member) {
      result = waive_or_hold(member, "");
      return result.verdict == Verdict::waived;
    });
    if (missing.empty()) return result;
    return cell(Verdict::not_run, fmt::format("every member must pass, and {} did not: {}",
                                              join(missing, ", "), gpu_gap(missing)));
  }

  const CellQuestion& question_;
  const ArtifactRecord& record_;
  const std::vector<Evidence>& runs_;
  Judgement& judgement_;
  std::vector<std::string> members_;
  std::string superseded_;
};

}  // namespace

void judge_cell(const CellQuestion& question, Judgement& judgement) {
  const GpuVerdict cell = CellJudge(question, judgement).decide();
  judgement.cells.push_back(cell);
}

}  // namespace rockpack
