// `matrix`, `verify` and the gate agree on the runs that a dist needs, over seeded random dists.
#include "core/dist/required_runs.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "core/rocm/gpus.h"
#include "core/verify/matrix.h"
#include "core/verify/verify.h"
#include "tests/core/gate/candidates.h"

namespace rockpack {
namespace {

using Texts = std::vector<std::string>;

struct RandomDist {
  explicit RandomDist(unsigned seed) : random(seed) {
    config.rules.families.push_back({"pair", {"gfx1100", "gfx1101"}});
    for (const char* runner : {"gfx90a", "gfx1101", "sm_90"}) config.verify.runners[runner] = {"label"};
    const auto gpus = pick<Texts>({{}, {"gfx90a"}, {"gfx90a", "pair"}, {"sm_90"}, {"gfx90a", "sm_90"}});
    const auto count = pick<int>({1, 2, 4, 6});
    for (int i = 0; i < count; ++i) {
      ArtifactRecord record = sample_record("p" + std::to_string(i), gpus,
                                            pick<Role>({Role::application, Role::runtime, Role::devel}));
      record.facts.gpu_route = pick<GpuRoute>({GpuRoute::none, GpuRoute::link});
      if (record.facts.gpu_route != GpuRoute::none)
        record.facts.targets = pick<Texts>({{}, {"gfx90a"}, {"gfx90a", "gfx1101"}});
      record.python = parse_python_abi(pick<std::string>({"", "3.12", "3.13t", ">=3.11"}));
      for (const Candidate& earlier : candidates)
        if (pick<bool>({false, false, true})) record.sibling_files.push_back(earlier.record.file);
      candidates.add({.record = record});
    }
    for (int i = pick<int>({0, 1, 2}); i > 0; --i)
      config.verify.tests.push_back({.name = "t" + std::to_string(i),
                                     .packages = pick<Texts>({{}, {"p0"}, {"p[12]"}}),
                                     .level = pick<Level>({Level::load, Level::gpu})});
  }

  template <class Item>
  Item pick(const std::vector<Item>& items) {
    return items[random() % items.size()];
  }

  bool is_released(const Candidates& verified) const {
    return std::ranges::all_of(judge(verified, {}, config), &Judgement::released);
  }

  std::mt19937 random;
  Config config;
  Candidates candidates;
};

TEST(RequiredRuns, TheMatrixHasEveryRunThatTheGateNeedsAndNoOther) {
  int with_jobs = 0;
  constexpr int seeds = 400;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    RandomDist dist(seed);
    const Rules& rules = dist.config.rules;
    const Manifest manifest = manifest_of(dist.candidates);
    const RequiredRuns required = required_runs(manifest, dist.config);
    const Matrix matrix = matrix_for(manifest, required, dist.config);
    ASSERT_THAT(matrix.gpus_without_runner, testing::IsEmpty());
    with_jobs += !matrix.jobs.empty();

    for (const ArtifactId id : manifest.ids())
      dist.candidates[id].evidence = {with_dispatch(
          passing_run(manifest[id], "", required[id].tests, manifest.sibling_digests(id)), {"gfx1100"})};
    ASSERT_EQ(dist.is_released(dist.candidates), matrix.jobs.empty());

    // Each job makes the runs that `verify FILES --gpu GPU` would.
    std::set<ArtifactId> scheduled;
    for (const RunnerJob& job : matrix.jobs) {
      for (const std::string& file : job.files) {
        const ArtifactId id = manifest.find({}, file).value();
        const auto chosen =
            choose_gpus(manifest[id], required[id].gpus, parse_gpu_specs({job.gpu}, rules), dist.config);
        ASSERT_TRUE(chosen && chosen->size() == 1 && is_member(chosen->front(), job.gpu, rules));
        dist.candidates[id].evidence.push_back(
            passing_run(manifest[id], job.gpu, required[id].tests, manifest.sibling_digests(id)));
        scheduled.insert(id);
      }
    }
    ASSERT_TRUE(dist.is_released(dist.candidates));

    for (const ArtifactId id : scheduled) {
      Candidates without = dist.candidates;
      without[id].evidence.resize(1);
      ASSERT_FALSE(dist.is_released(without))
          << manifest[id].name << " has a job that the gate does not need";

      // With no --gpu, `verify` tries exactly the GPUs that the gate has a row for.
      Texts tried;
      Texts judged;
      const auto chosen = choose_gpus(manifest[id], required[id].gpus, {}, dist.config);
      const auto judgements = judge(without, {}, dist.config);
      for (const GpuSpec& spec : chosen.value()) tried.push_back(spec.name);
      for (const GpuVerdict& verdict : judgements[id].verdicts) judged.push_back(verdict.gpu);
      ASSERT_EQ(tried, judged);
    }
  }
  EXPECT_THAT(with_jobs, testing::AllOf(testing::Gt(seeds / 2), testing::Lt(seeds)));
}

}  // namespace

}  // namespace rockpack
