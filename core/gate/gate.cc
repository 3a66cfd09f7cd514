#include "core/gate/gate.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "core/gate/gpu_verdict.h"
#include "core/verify/test_selection.h"

namespace rockpack {
namespace {

class Gate {
 public:
  Gate(const std::vector<Candidate>& candidates, const GatePolicy& policy, const Config& config)
      : candidates_(candidates), policy_(policy), config_(config), groups_(candidates.size()) {
    for (const Candidate& candidate : candidates) records_.push_back(candidate.record);
    std::iota(groups_.begin(), groups_.end(), 0);
    for (size_t index = 0; index < records_.size(); ++index) {
      std::vector<size_t>& needs = needs_.emplace_back();
      for (const ArtifactRecord* sibling : siblings_of(records_[index], records_)) {
        needs.push_back(sibling - records_.data());
        std::ranges::replace(groups_, size_t{groups_[needs.back()]}, size_t{groups_[index]});
      }
    }
  }

  std::vector<Judgement> run() {
    std::vector<std::vector<size_t>> leaders;
    for (size_t index = 0; index < records_.size(); ++index) {
      leaders.push_back(leaders_of(index));
      judgements_.push_back(
          judge_alone(index, leaders.back().empty() ? policy_.channel.require : Level::load));
    }
    for (size_t index = 0; index < records_.size(); ++index) {
      if (!leaders[index].empty() && judgements_[index].released()) follow(index, leaders[index]);
      require_siblings(index);
    }
    hold_groups_together();
    return judgements_;
  }

 private:
  std::vector<TestConfig> tests_of(size_t index) const {
    return tests_for(records_[index], records_, config_);
  }

  // A test that needs a GPU asks for a verdict even if the package does not use HIP itself.
  std::vector<std::string> gpus_of(size_t index) const {
    ArtifactRecord record = records_[index];
    record.uses_hip |= std::ranges::any_of(tests_of(index), &TestConfig::needs_gpu);
    return gated_gpus(record);
  }

  bool needs_gpu(size_t index) const { return gpus_of(index).front() != no_gpu; }

  // The packages whose GPU verdict this one takes.
  std::vector<size_t> leaders_of(size_t index) const {
    const Role role = records_[index].role;
    if (role == Role::application || policy_.channel.require != Level::gpu) return {};
    const auto in_group = [&](Role wanted) {
      std::vector<size_t> found;
      for (size_t other = 0; other < records_.size(); ++other) {
        if (groups_[other] == groups_[index] && records_[other].role == wanted && needs_gpu(other))
          found.push_back(other);
      }
      return found;
    };
    const std::vector<size_t> applications = in_group(Role::application);
    std::vector<size_t> dependents = applications;
    std::erase_if(dependents, [&](size_t other) { return std::ranges::count(needs_[other], index) == 0; });
    if (!dependents.empty()) return dependents;
    // Nothing depends on a devel package as a rule, so it follows those that it comes with.
    return applications.empty() && role == Role::devel ? in_group(Role::runtime) : applications;
  }

  Judgement judge_alone(size_t index, Level require) const {
    Judgement judgement;
    for (const std::string& gpu : gpus_of(index))
      judge_cell({candidates_[index], gpu, require, tests_of(index), policy_, config_.rules}, judgement);
    return judgement;
  }

  void follow(size_t index, const std::vector<size_t>& leaders) {
    Judgement& judgement = judgements_[index];
    judgement.cells.clear();
    for (const size_t leader : leaders) {
      const Judgement& model = judgements_[leader];
      judgement.waivers.insert(model.waivers.begin(), model.waivers.end());
      judgement.supersessions.insert(model.supersessions.begin(), model.supersessions.end());
      for (GpuVerdict cell : model.cells) {
        cell.reason = fmt::format("as {}: {}", records_[leader].name, cell.reason);
        const auto same = std::ranges::find(judgement.cells, cell.gpu, &GpuVerdict::gpu);
        if (same == judgement.cells.end()) {
          judgement.cells.push_back(cell);
        } else if (cell.verdict > same->verdict) {
          *same = cell;
        }
      }
    }
  }

  void hold(size_t index, const std::string& reason) {
    if (!judgements_[index].released()) return;
    for (GpuVerdict& cell : judgements_[index].cells) cell = {cell.gpu, Verdict::held, reason};
  }

  void require_siblings(size_t index) {
    for (const std::string& file : records_[index].sibling_files) {
      if (std::ranges::none_of(needs_[index], [&](size_t other) { return records_[other].file == file; }))
        hold(index, fmt::format("it needs {}, which is missing", file));
    }
  }

  void hold_groups_together() {
    std::map<size_t, std::string> culprits;  // By group.
    for (size_t index = 0; index < records_.size(); ++index) {
      if (!judgements_[index].released())
        culprits[groups_[index]] = fs::path(records_[index].file).filename();
    }
    for (size_t index = 0; index < records_.size(); ++index) {
      if (const auto culprit = culprits.find(groups_[index]); culprit != culprits.end())
        hold(index, fmt::format("it goes only with {}, which is held back", culprit->second));
    }
  }

  const std::vector<Candidate>& candidates_;
  const GatePolicy& policy_;
  const Config& config_;
  std::vector<ArtifactRecord> records_;
  std::vector<std::vector<size_t>> needs_;
  std::vector<size_t>
      groups_;  // Packages that are linked by dependencies, in either direction, share a number.
  std::vector<Judgement> judgements_;
};

}  // namespace

std::string to_string(Verdict verdict) {
  constexpr std::array names{"passed",  "not_required", "superseded", "waived",  "held",
                             "not_run", "timed_out",    "failed",     "changed", "build_failed"};
  return names.at(static_cast<size_t>(verdict));
}

bool Judgement::released() const {
  return std::ranges::all_of(cells, [](const GpuVerdict& cell) { return cell.verdict <= Verdict::waived; });
}

std::vector<std::string> gated_gpus(const ArtifactRecord& record) {
  // What a package would have used is not known if its build failed.
  const bool may_use_hip = record.uses_hip || !record.device_targets.empty() ||
                           (record.state == ArtifactRecord::State::build_failed && !record.gpus.empty());
  std::vector<std::string> gpus = record.gpus;
  if (!may_use_hip) std::erase_if(gpus, [](const std::string& gpu) { return !gpu.starts_with("sm_"); });
  if (gpus.empty()) gpus.emplace_back(may_use_hip ? any_gpu : no_gpu);
  return gpus;
}

std::vector<Judgement> judge(const std::vector<Candidate>& candidates, const GatePolicy& policy,
                             const Config& config) {
  return Gate(candidates, policy, config).run();
}

}  // namespace rockpack
