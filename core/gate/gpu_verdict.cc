#include "core/gate/gpu_verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

class VerdictFinder {
 public:
  VerdictFinder(const VerdictRequest& request, Judgement& judgement)
      : request_(request),
        record_(request.candidate.record),
        runs_(request.candidate.evidence),
        gpu_(request.gpu),
        judgement_(judgement) {}

  // The order matters: everything that no waiver can excuse is looked at first.
  GpuVerdict find() {
    if (record_.failure.cause == Failure::Cause::missing) return answer(Verdict::held, record_.failure.text);
    if (!record_.has_file()) return answer(Verdict::build_failed, "build failed: " + record_.failure.text);
    if (!request_.candidate.damage.empty()) return answer(Verdict::changed, request_.candidate.damage);
    if (const std::optional<GpuVerdict> failure = unresolved_failure()) return *failure;
    if (!request_.candidate.unreadable.empty())
      return answer(Verdict::held,
                    request_.candidate.unreadable + "; it may hold a failure, so copy it again");
    if (record_.is_broken()) return answer(Verdict::failed, "it is marked broken: " + record_.failure.text);
    for (const Level level : {Level::static_checks, Level::load}) {
      if (level > request_.require) break;
      if (const std::string why = why_level_is_unmet(level); !why.empty())
        return answer(Verdict::not_run, why);
    }
    GpuVerdict result = needs_gpu_run() ? judge_gpu_runs() : judge_without_gpu();
    if (result.verdict <= Verdict::waived) result = with_dispatch(result);
    if (superseded_.empty() || result.verdict > Verdict::waived) return result;
    return answer(std::max(result.verdict, Verdict::superseded), result.reason + "; " + superseded_);
  }

  // Finds the value of GpuVerdict::members.
  std::map<std::string, std::string> describe_members() const {
    std::map<std::string, std::string> members;
    for (const GpuSpec& member : gpu_.is_none() ? std::vector<GpuSpec>() : gpu_.members()) {
      std::string& best = members[member.name] = why_not_dispatched(member).empty() ? "dispatch" : "none";
      for (const Evidence& run : runs_) {
        if (best != "hardware" && ran_on(run, member) && skipped_in(run, Level::gpu).empty())
          best = run.device.hardware ? "hardware" : "emulated";
      }
    }
    return members;
  }

 private:
  GpuVerdict answer(Verdict verdict, std::string reason) const {
    return {gpu_.name, verdict, std::move(reason)};
  }
  bool needs_gpu_run() const { return request_.require == Level::gpu && !gpu_.is_none(); }
  // Whether the run was made with this very archive, rather than inherited.
  bool is_own(const Evidence& run) const { return run.sha256 == record_.archive.sha256; }
  bool counts(const Evidence& run) const {
    return run.device.hardware || request_.policy.channel.accept_emulated;
  }

  bool ran_on(const Evidence& run, const GpuSpec& member) const {
    return is_member(member, run.device.target, request_.rules);
  }

  // Whether the run says anything about the spec. A run that never reached a device is taken to be about the
  // GPU that it was asked for.
  bool concerns(const Evidence& run, const GpuSpec& spec) const {
    if (spec.is_none()) return true;
    if (!run.device.target.empty()) return ran_on(run, spec);
    if (spec.is_any()) return !run.gpu.is_none() && !run.gpu.is_nvidia();
    return run.gpu == gpu_ || run.gpu.is_any() ||
           std::ranges::count(spec.targets, processor_of(run.gpu.name), processor_of) > 0;
  }

  // Why the run is not a complete pass up to `level`, tests included, or "" if it is.
  std::string skipped_in(const Evidence& run, Level level) const {
    for (const Check& check : run.checks) {
      // The dispatch level is judged separately, so that a limit of the stand-in GPU does not void a real GPU
      // run.
      if (check.level <= level && check.level != Level::dispatch && check.outcome != Outcome::passed)
        return reason_from(check);
    }
    if (worst_check(run, level) == nullptr) return "it stopped before the " + to_string(level) + " level";
    for (const TestConfig& test : request_.required.tests) {
      if (level < test.level || test.level == Level::dispatch) continue;
      if (std::string why = why_test_is_lacking(run, test); !why.empty()) return why;
    }
    return "";
  }

  bool passed_on_gpu(const Evidence& run) const { return counts(run) && skipped_in(run, Level::gpu).empty(); }

  // Looks for a waiver or supersession under the name of the spec, of `member`, of its processor or of the
  // package's family. Returns its reason, and adds it to `used` for the signed statement.
  std::optional<std::string> take_reason(const Reasons& given, Reasons& used,
                                         const std::string& member) const {
    for (const std::string& name : {gpu_.name, member, processor_of(member), record_.family}) {
      if (const auto found = given.find({.name = name}); found != given.end())
        return used[found->first] = found->second;
    }
    return std::nullopt;
  }

  // Whether a later run passed what this check failed. A failure on a GPU needs a full pass on the same
  // processor.
  bool has_later_pass(const Evidence& failed, const Check& check) const {
    const Level level = check.level;
    return std::ranges::any_of(runs_, [&](const Evidence& run) {
      if (run.time <= failed.time) return false;
      if (level == Level::dispatch) return settles(run, check);
      if (level != Level::gpu) return outcome_of(run, level) == Outcome::passed;
      const bool same_gpu = failed.device.target.empty() ||
                            processor_of(run.device.target) == processor_of(failed.device.target);
      return same_gpu && concerns(run, gpu_) && passed_on_gpu(run);
    });
  }

  // The verdict for the first failure that still stands. A failure is lifted only by a later pass together
  // with --supersede, so that running a flaky check again is not enough.
  std::optional<GpuVerdict> unresolved_failure() {
    for (const Evidence& run : runs_) {
      for (const Check& check : run.checks) {
        if (!is_failure(check.outcome) || (check.level == Level::gpu && !concerns(run, gpu_))) continue;
        const Verdict verdict = check.outcome == Outcome::failed ? Verdict::failed : Verdict::timed_out;
        if (!has_later_pass(run, check)) {
          const bool is_waived = request_.policy.waivers.contains({.name = gpu_.name});
          return answer(verdict, reason_from(check) + (is_waived ? "; a waiver never covers a failure" : ""));
        }
        const auto reason = take_reason(request_.policy.supersessions, judgement_.supersessions,
                                        check.target.empty() ? run.device.target : check.target);
        if (!reason) {
          return answer(verdict, fmt::format("{}; --supersede {}=REASON accepts the later pass",
                                             reason_from(check), gpu_.name));
        }
        superseded_ = "an earlier failure is superseded: " + *reason;
      }
    }
    return std::nullopt;
  }

  // Why no run of these bytes has passed the static or load level, or "" if one has. No waiver covers that. A
  // run may have skipped the imports, the kernels that they would register and the user's tests, since those
  // can be waived and are judged later.
  std::string why_level_is_unmet(Level level) const {
    std::string why =
        request_.candidate.has_stale_evidence
            ? "its evidence is for another digest: run `rockpack verify` again"
            : fmt::format("the {0} level was not run: run `rockpack verify --level {0}`", to_string(level));
    for (const Evidence& run : runs_) {
      if (!is_own(run) || worst_check(run, level) == nullptr) continue;
      const auto lacking = std::ranges::find_if(run.checks, [&](const Check& check) {
        const bool may_skip = check.id.kind == CheckKind::imports || check.id.kind == CheckKind::kernels ||
                              check.id.kind == CheckKind::test;
        return check.level == level && check.outcome != Outcome::passed && !may_skip;
      });
      if (lacking == run.checks.end()) return "";
      why = reason_from(*lacking);
    }
    return why;
  }

  GpuVerdict waive_or_hold(const std::string& member, const std::string& why) {
    if (const auto reason = take_reason(request_.policy.waivers, judgement_.waivers, member))
      return answer(Verdict::waived, *reason);
    return answer(Verdict::not_run, why);
  }

  std::string why_not_dispatched_in(const Evidence& run, const std::string& target) const {
    if (const Check* worst = worst_dispatch_check(run, target); worst->outcome != Outcome::passed)
      return reason_from(*worst);
    for (const TestConfig& test : request_.required.tests) {
      if (test.level != Level::dispatch) continue;
      if (std::string why = why_test_is_lacking(run, test, target); !why.empty()) return why;
    }
    return "";
  }

  // Why no run has passed the dispatch level and its tests for this member, or "" if one has. For the spec
  // `any`, a pass for any target will do.
  std::string why_not_dispatched(const GpuSpec& member) const {
    std::string why = "the dispatch level was not run" + (member.is_any() ? "" : " for " + member.name) +
                      ": run `rockpack verify --level dispatch`";
    for (const Evidence& run : runs_) {
      for (const std::string& tried : dispatch_targets(run)) {
        if (!member.is_any() && tried != member.name) continue;
        why = why_not_dispatched_in(run, tried);
        if (why.empty()) return why;
      }
    }
    return why;
  }

  // The targets that need a pass at the dispatch level. With `require: dispatch` that is all of them. A
  // channel that requires a GPU run needs the level only if a test asks for it, or for the members of a
  // family that rely on another member's run.
  std::vector<GpuSpec> members_to_dispatch() const {
    const ArtifactRuns& required = request_.required;
    if (request_.require != Level::dispatch &&
        !(request_.require == Level::gpu && required.has_test_at(Level::dispatch)))
      return without_run_;
    std::vector<GpuSpec> members;
    for (const GpuSpec& gpu : required.dispatch) {
      // A spec may need the dispatch level but no GPU run, as for a test of a package that reaches no GPU. It
      // then has no verdict of its own, so it is required in each of the package's verdicts.
      if (gpu == gpu_ || std::ranges::count(required.gpus, gpu) == 0) append(members, gpu.members());
    }
    return members;
  }

  // Adds the dispatch level to a verdict that would release the package as far as the other levels go.
  GpuVerdict with_dispatch(GpuVerdict result) {
    bool has_passed = false;
    for (const GpuSpec& member : members_to_dispatch()) {
      const std::string why = why_not_dispatched(member);
      if (why.empty()) {
        has_passed = true;
      } else if (result = waive_or_hold(member.name, why); result.verdict != Verdict::waived) {
        return result;
      }
    }
    if (!has_passed || result.verdict != Verdict::not_required) return result;
    return answer(
        Verdict::not_required,
        "static, load and dispatch passed, with no instruction executed, and no GPU run is required");
  }

  GpuVerdict judge_without_gpu() {
    const Level level = std::min(request_.require, Level::load);
    std::string why;
    for (const Evidence& run : runs_) {
      if (!is_own(run) || worst_check(run, level) == nullptr) continue;
      why = skipped_in(run, level);
      if (!why.empty()) continue;
      const std::string passed = level == Level::load ? "static and load passed" : "static passed";
      if (gpu_.is_none()) return answer(Verdict::passed, passed);
      return answer(Verdict::not_required, passed + ", and no GPU run is required");
    }
    return waive_or_hold(gpu_.name, why);
  }

  // Explains why no GPU run counts, from the run that came closest to counting.
  std::string why_no_run_counts(const GpuSpec& missing) const {
    std::string why = "no runner verified it on this GPU";
    bool reached_device = false;
    for (const Evidence& run : runs_) {
      if (!concerns(run, missing) || (reached_device && run.device.target.empty())) continue;
      reached_device = !run.device.target.empty();
      const std::string skipped = skipped_in(run, Level::gpu);
      if (!reached_device) {
        const Check* device = worst_check(run, Level::gpu);
        if (device != nullptr) why = "no runner had this GPU: " + device->summary;
      } else {
        why = skipped.empty() ? "it passed on an emulated GPU only, which this channel does not count"
                              : skipped;
      }
    }
    return why;
  }

  // A family needs a pass on one member, or on each if the channel has `every_family_member`.
  GpuVerdict judge_gpu_runs() {
    std::vector<std::string> passes;
    GpuSpec missing{GpuSpec::Kind::family};
    for (const GpuSpec& member : gpu_.members()) {
      const auto pass = std::ranges::find_if(
          runs_, [&](const Evidence& run) { return ran_on(run, member) && passed_on_gpu(run); });
      if (pass == runs_.end()) {
        missing.targets.push_back(member.name);
      } else {
        passes.push_back(fmt::format("{} ({}{})", processor_of(pass->device.target),
                                     pass->device.hardware ? "hardware" : "emulated",
                                     is_own(*pass) ? "" : ", inherited"));
      }
    }
    const bool needs_all = request_.policy.channel.every_family_member && gpu_.members().size() > 1;
    if (needs_all ? missing.targets.empty() : !passes.empty()) {
      without_run_ = missing.members();
      return answer(Verdict::passed,
                    "on " + join(passes, ", ") +
                        (without_run_.empty() ? "" : "; only dispatched for " + join(missing.targets, ", ")));
    }
    if (!needs_all) return waive_or_hold(gpu_.name, why_no_run_counts(gpu_));

    GpuVerdict result;
    std::erase_if(missing.targets, [&](const std::string& member) {
      result = waive_or_hold(member, "");
      return result.verdict == Verdict::waived;
    });
    if (missing.targets.empty()) return result;
    return answer(Verdict::not_run, fmt::format("every member must pass, and {} did not: {}",
                                                join(missing.targets, ", "), why_no_run_counts(missing)));
  }

  const VerdictRequest& request_;
  const ArtifactRecord& record_;
  const std::vector<Evidence>& runs_;
  const GpuSpec& gpu_;
  Judgement& judgement_;
  std::vector<GpuSpec> without_run_;  // The members of a family that rely on another member's GPU run.
  std::string superseded_;
};

}  // namespace

std::string reason_from(const Check& check) {
  const std::string place = check.target.empty() ? "" : "on the stand-in " + check.target + ", ";
  if (check.summary.starts_with(check.name())) return place + check.summary;
  return place + check.name() + ": " + (check.summary.empty() ? to_string(check.outcome) : check.summary);
}

void add_gpu_verdict(const VerdictRequest& request, Judgement& judgement) {
  VerdictFinder finder(request, judgement);
  GpuVerdict verdict = finder.find();
  verdict.members = finder.describe_members();
  judgement.verdicts.push_back(verdict);
}

}  // namespace rockpack
