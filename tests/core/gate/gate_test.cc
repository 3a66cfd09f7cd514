#include "core/gate/gate.h"

#include <gmock/gmock.h>

#include "tests/core/gate/candidates.h"

namespace rockpack {
namespace {

using testing::ElementsAre;

Evidence ending_in(Outcome outcome, Evidence run) {
  run.checks.back().outcome = outcome;
  return run;
}

class Gate : public testing::Test {
 protected:
  Candidate& add(const ArtifactRecord& record) { return candidates[candidates.add({.record = record})]; }

  // Those of every candidate, in order.
  std::vector<Verdict> verdicts() const {
    std::vector<Verdict> all;
    for (const Judgement& judgement : judge(candidates, policy, config))
      for (const GpuVerdict& each : judgement.verdicts) all.push_back(each.verdict);
    return all;
  }

  Candidates candidates;
  GatePolicy policy;
  Config config;
};

TEST_F(Gate, NeedsARunOnEachGpu) {
  Candidate& app = add(sample_record("app", {"gfx90a", "gfx1100"}));
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_run, Verdict::not_run));
  app.evidence = {passing_run(app.record, "gfx90a:sramecc+:xnack-")};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::passed, Verdict::not_run));
  policy.channel.require = Level::load;
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_required, Verdict::not_required));
}

TEST_F(Gate, CountsAnEmulatorOnlyWhereTheChannelDoes) {
  Candidate& app = add(sample_record("app", {"gfx90a"}));
  app.evidence = {passing_run(app.record, "gfx90a")};
  app.evidence[0].device.hardware = false;
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_run));
  policy.channel.accept_emulated = true;
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::passed));
}

TEST_F(Gate, TakesOneMemberOfAFamilyUnlessItWantsAll) {
  config.rules.families.push_back({"pair", {"gfx1100", "gfx1101"}});
  Candidate& app = add(sample_record("app", {"pair"}));
  app.evidence = {passing_run(app.record, "gfx1101")};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_run)) << "the other member was not even dispatched";
  app.evidence.push_back(with_dispatch(passing_run(app.record), {"gfx1100"}));
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::passed));
  policy.channel.every_family_member = true;
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_run));
  policy.waivers = {{{.name = "gfx1100"}, "no runner"}};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::waived));
}

TEST_F(Gate, AnyGpuIsAnAmdOneThatThePackageHasCodeFor) {
  Candidate& app = add(sample_record("app"));
  app.record.facts = {.gpu_route = GpuRoute::device_code, .targets = {"gfx90a"}};
  app.evidence = {passing_run(app.record, "sm_90"), passing_run(app.record, "gfx1100")};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_run));
  app.evidence.push_back(passing_run(app.record, "gfx90a"));
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::passed));
}

TEST_F(Gate, AWaiverCoversNeitherAFailureNorTheLoadLevel) {
  Candidate& app = add(sample_record("app", {"gfx90a"}));
  policy.waivers = {{{.name = "gfx90a"}, "no runner"}};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_run));
  app.evidence = {passing_run(app.record)};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::waived));
  app.evidence.push_back(ending_in(Outcome::timed_out, passing_run(app.record, "gfx90a")));
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::timed_out));
}

TEST_F(Gate, AFailureStandsUntilALaterPassIsAccepted) {
  Candidate& app = add(sample_record("app", {"gfx90a"}));
  app.evidence = {passing_run(app.record, "gfx90a"),
                  ending_in(Outcome::failed, passing_run(app.record, "gfx90a"))};
  policy.supersessions = {{{.name = "gfx90a"}, "a bad cable"}};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::failed));
  app.evidence.push_back(passing_run(app.record, "gfx90a"));
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::superseded));
  policy.supersessions.clear();
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::failed));
}

TEST_F(Gate, OnlyImportsAndTestsThatDidNotRunCanBeWaived) {
  Candidate& app = add(sample_record("app"));
  policy.waivers = {{{.name = "none"}, "no Python here"}};
  const std::map<CheckKind, Verdict> expected = {{CheckKind::imports, Verdict::waived},
                                                 {CheckKind::test, Verdict::waived},
                                                 {CheckKind::mappings, Verdict::not_run},
                                                 {CheckKind::unknown, Verdict::not_run}};
  for (const auto& [kind, verdict] : expected) {
    app.evidence = {passing_run(app.record)};
    app.evidence[0].checks.push_back({{kind, "imports"}, Level::load, Outcome::not_run, "imports: not run"});
    EXPECT_THAT(verdicts(), ElementsAre(verdict)) << static_cast<int>(kind);
  }
}

TEST_F(Gate, ATestMustHaveRunAtItsOwnLevel) {
  Candidate& app = add(sample_record("app", {"gfx90a"}));
  config.verify.tests = {{.name = "selftest", .level = Level::gpu}};
  app.evidence = {passing_run(app.record, "gfx90a", {{.name = "selftest"}})};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_run));
  app.evidence.push_back(passing_run(app.record, "gfx90a", config.verify.tests));
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::passed));
}

Evidence dispatched(const ArtifactRecord& record, const std::string& target, Outcome outcome,
                    const std::string& device = "") {
  Evidence run = passing_run(record, device);
  run.checks.push_back(
      {.id = {CheckKind::call, "rocblas"}, .level = Level::dispatch, .outcome = outcome, .target = target});
  return run;
}

TEST_F(Gate, DispatchIsNeededForEveryMemberAndCanBeWaived) {
  config.rules.families.push_back({"pair", {"gfx1100", "gfx1101"}});
  policy.channel.require = Level::dispatch;
  Candidate& app = add(sample_record("app", {"pair"}));
  app.evidence = {dispatched(app.record, "gfx1100", Outcome::passed),
                  dispatched(app.record, "gfx1101", Outcome::not_run)};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_run));
  policy.waivers = {{{.name = "gfx1101"}, "HIP is too old"}};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::waived));
  app.evidence.push_back(dispatched(app.record, "gfx1101", Outcome::passed));
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_required));
}

TEST_F(Gate, WhatTheStandInCouldNotDoTakesNothingFromAGpuRun) {
  Candidate& app = add(sample_record("app", {"gfx90a"}));
  app.evidence = {dispatched(app.record, "gfx90a", Outcome::not_run, "gfx90a")};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::passed));
  EXPECT_EQ(judge(candidates, policy, config)[ArtifactId{}].verdicts.at(0).members.at("gfx90a"), "hardware");
}

TEST_F(Gate, AFailedDispatchIsNotSettledByAPassForAnotherTarget) {
  Candidate& app = add(sample_record("app", {"gfx90a"}));
  policy.supersessions = {{{.name = "gfx90a"}, "a full disk"}};
  app.evidence = {dispatched(app.record, "gfx90a", Outcome::failed),
                  dispatched(app.record, "gfx1100", Outcome::passed, "gfx90a")};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::failed));
  app.evidence.push_back(dispatched(app.record, "gfx90a", Outcome::passed));
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::superseded));
}

TEST_F(Gate, ADispatchTestIsNeededBesideAGpuRun) {
  Candidate& app = add(sample_record("app", {"gfx90a"}));
  config.verify.tests = {{.name = "own", .level = Level::dispatch}};
  app.evidence = {dispatched(app.record, "gfx90a", Outcome::passed, "gfx90a")};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_run));
  app.evidence[0].checks.push_back(
      {.id = id_of(config.verify.tests[0]), .level = Level::dispatch, .target = "gfx90a"});
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::passed));
}

TEST_F(Gate, NoEvidenceLetsOutAFileThatIsChangedOrBroken) {
  Candidate& app = add(sample_record("app"));
  app.evidence = {passing_run(app.record)};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::passed));
  app.record.state = ArtifactRecord::State::broken;
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::failed));
  app.damage = "other bytes";
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::changed));
}

TEST_F(Gate, ARuntimeInheritsFromItsApplicationUnlessItHasAGpuTestOfItsOwn) {
  Candidate& runtime = add(sample_record("rt", {"gfx90a"}, Role::runtime));
  Candidate& app = add(sample_record("app", {"gfx90a"}));
  app.record.sibling_files = {runtime.record.file};
  runtime.evidence = {passing_run(runtime.record)};
  app.evidence = {passing_run(app.record, "gfx90a")};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_run, Verdict::not_run)) << "the run names no sibling";
  app.evidence = {passing_run(app.record, "gfx90a", {}, {{"rt.pkg", "digest of rt"}})};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::passed, Verdict::passed));
  config.verify.tests = {{.name = "info", .packages = {"rt"}, .level = Level::gpu}};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::not_run, Verdict::held));
}

TEST_F(Gate, AFailureThatNamesNoSiblingsStandsWhateverTheyAreNow) {
  Candidate& base = add(sample_record("base"));
  Candidate& app = add(sample_record("app", {"gfx90a"}));
  app.record.sibling_files = {base.record.file};
  base.evidence = {passing_run(base.record)};
  app.evidence = {ending_in(Outcome::failed, passing_run(app.record, "gfx90a")),
                  passing_run(app.record, "", {}, {{"base.pkg", "digest of base"}})};
  policy.waivers = {{{.name = "gfx90a"}, "no runner"}};
  EXPECT_THAT(verdicts(), ElementsAre(Verdict::held, Verdict::failed));
}

TEST_F(Gate, HoldsWhatDependenciesConnectAndNothingElse) {
  for (const char* name : {"base", "left", "right", "apart", "orphan"}) {
    Candidate& candidate = add(sample_record(name));
    candidate.evidence = {passing_run(candidate.record, "", {}, {{"base.pkg", "digest of base"}})};
  }
  candidates[ArtifactId{1}].record.sibling_files =
      candidates[ArtifactId{2}].record.sibling_files = {"base.pkg"};
  candidates[ArtifactId{2}].evidence[0].checks[0].outcome = Outcome::failed;
  candidates[ArtifactId{4}].record.sibling_files = {"lost.pkg"};
  EXPECT_THAT(verdicts(),
              ElementsAre(Verdict::held, Verdict::held, Verdict::failed, Verdict::passed, Verdict::held));
}

}  // namespace

}  // namespace rockpack
