// Resolving has two stages. MachineView rules out the files that a machine can never take, and Search then
// backtracks over the rest. A general solver such as libsolv is not used: it makes a rule for each pair of a
// package's versions anew for each question, and `prune` asks about every file that stays.
#include "core/channel/resolver.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/graph_walk.h"
#include "base/lists.h"
#include "core/rocm/gpus.h"
#include "core/rocm/splitting.h"

namespace rockpack {

// Works out which files one machine can take at all, whatever else is chosen. A file is ruled out if it does
// not suit the machine, is barred, or has a demand that only ruled-out files meet. The results are kept for
// all later questions, so the search has to deal only with conflicts between versions.
class ChannelResolver::MachineView {
 public:
  // What taking one file would mean on this machine. `obstacle` is empty unless the file is ruled out.
  struct Prospect {
    std::string obstacle;
    // The demands that apply on this machine. The last `device_packages` of them are for its device packages.
    std::vector<const Demand*> demands;
    size_t device_packages = 0;
  };

  MachineView(ChannelGraph& graph, const FileChoice& choice, const UserMachine& machine)
      : graph_(graph), choice_(choice), machine_(machine) {}

  const FileChoice& choice() const { return choice_; }

  const Prospect& prospect_of(const FileNode& file) {
    if (const Prospect& unsuitable = suitability(file); !unsuitable.obstacle.empty()) return unsuitable;
    // A file counts as good while it is being judged, which ends the recursion in a dependency cycle. That
    // may be too hopeful, but the search still checks each demand.
    const auto [known, is_new] = prospects_.try_emplace(&file);
    Prospect& prospect = known->second;
    if (is_new) prospect = judge(file);
    return prospect;
  }

  // The demands that the file has with this extra, and not without it.
  std::vector<const Demand*> demands_of_extra(const FileNode& file, const std::string& extra) {
    std::vector<const Demand*> demands = graph_.demands_of(file);
    std::erase_if(demands, [&](const Demand* each) { return holds(*each, "") || !holds(*each, extra); });
    return demands;
  }

  // The newest file that meets the demand and is not ruled out. If all are, returns the one whose obstacle
  // explains that best, preferring a file that suits the machine. Null if no file has a fitting version.
  const FileNode* best_match(const Demand& demand) {
    const FileNode* best = nullptr;
    for (size_t place = demand.first; place < demand.last; ++place) {
      const FileNode& file = demand.package->files[place];
      if (!demand.accepts(file)) continue;
      if (is_open(file)) return &file;
      if (best == nullptr || (!suitability(*best).obstacle.empty() && suitability(file).obstacle.empty()))
        best = &file;
    }
    return best;
  }

  // Why no file can meet the demand, as in "needs torch, which was yanked", or "" if one can.
  std::string why_unmet(const Demand& demand) {
    if (demand.package == nullptr) return "";
    const FileNode* best = best_match(demand);
    if (best == nullptr) return fmt::format("needs {}, which the channel lacks", demand.text);
    return is_open(*best)
               ? ""
               : fmt::format("needs {}, which {}", best->listing.name, prospect_of(*best).obstacle);
  }

 private:
  bool is_open(const FileNode& file) { return prospect_of(file).obstacle.empty(); }

  const Prospect& suitability(const FileNode& file) {
    const auto [known, is_new] = by_kind_.try_emplace(file.kind);
    // The answer is shared by all files of this kind. If a file was listed without its needs, its kind does
    // not reflect them, so they must not affect the answer. judge() checks them for each file.
    if (is_new) {
      Listing listing = file.listing;
      if (file.was_listed_without_needs) listing.needs.reset();
      known->second.obstacle = why_unsuitable(listing, machine_, graph_.rules());
    }
    return known->second;
  }

  bool holds(const Demand& demand, const std::string& extra) {
    if (demand.requirement.marker.empty()) return true;
    const auto [known, is_new] = markers_.try_emplace(extra + ";" + demand.requirement.marker);
    if (is_new) {
      MarkerEnvironment environment{.machine = machine_.platform.architecture, .extras = {extra}};
      if (machine_.python)
        environment.python_version =
            fmt::format("{}.{}", machine_.python->number(), machine_.python_micro.value_or(0));
      known->second = applies(demand.requirement, environment);
    }
    return known->second;
  }

  Prospect judge(const FileNode& file) {
    Prospect prospect{choice_.why_barred(file.listing)};
    if (!prospect.obstacle.empty()) return prospect;
    const std::vector<const Demand*>& demands = graph_.demands_of(file);
    if (file.was_listed_without_needs)
      prospect.obstacle = why_unsuitable(file.listing, machine_, graph_.rules());
    for (const Demand* demand : demands) {
      if (!prospect.obstacle.empty()) return prospect;
      if (!holds(*demand, "")) continue;
      prospect.obstacle = why_unmet(*demand);
      prospect.demands.push_back(demand);
    }
    if (prospect.obstacle.empty() && file.listing.split_role == SplitRole::host)
      add_device_packages(file, prospect);
    return prospect;
  }

  // Each of the machine's GPUs needs a device package, and a family gets those of all its members that have
  // one. A machine with no GPU gets none. Even there the host package is ruled out if it has lost all of its
  // device packages, since it is then of no use anywhere.
  void add_device_packages(const FileNode& host, Prospect& prospect) {
    if (machine_.gpus.empty()) {
      const std::string prefix = device_package_name(host.package->name, "");
      for (auto name = graph_.names().lower_bound(prefix);
           name != graph_.names().end() && name->starts_with(prefix); ++name) {
        const FileNode* device = graph_.device_package(host, name->substr(prefix.size()));
        if (device != nullptr && device->listing.split_role == SplitRole::device && is_open(*device)) return;
      }
      prospect.obstacle = "has no device package that can be installed";
    }
    for (const GpuSpec& spec : machine_.gpus) {
      const size_t before = prospect.device_packages;
      std::string why;
      for (const std::string& target : spec.targets) {
        const FileNode* device = graph_.device_package(host, processor_of(target));
        if (device == nullptr) continue;
        if (is_open(*device)) {
          prospect.demands.push_back(&graph_.demand_for(*device));
          ++prospect.device_packages;
        } else {
          why = ", which " + prospect_of(*device).obstacle;
        }
      }
      if (prospect.device_packages == before)
        prospect.obstacle = fmt::format("lacks its device package for {}{}", spec.name, why);
    }
  }

  ChannelGraph& graph_;
  const FileChoice& choice_;
  const UserMachine& machine_;
  std::unordered_map<size_t, Prospect> by_kind_;
  std::unordered_map<const FileNode*, Prospect> prospects_;
  std::unordered_map<std::string, bool> markers_;  // By extra and marker.
};

namespace {

// The requirement as it is passed on to an installer. Its marker is known to hold, and is dropped because an
// installer would skip a requirement whose marker names an extra.
std::string without_marker(const Demand& demand) {
  if (demand.requirement.marker.empty()) return demand.text;
  Requirement requirement = demand.requirement;
  requirement.marker.clear();
  return to_string(requirement);
}

// The search for one solution, by backtracking with conflict-directed backjumping. At a dead end it goes
// straight back to the last choice that had a part in it, so that packages which have nothing to do with a
// conflict are not tried in every combination.
class Search {
 public:
  explicit Search(ChannelResolver::MachineView& view) : view_(view) {}

  Solution run(const Demand& demand, const std::vector<std::string>& extras) {
    const FileNode* best = view_.best_match(demand);
    if (best == nullptr) return {.obstacle = "is not in the channel"};
    if (const std::string& why = view_.prospect_of(*best).obstacle; !why.empty()) return {.obstacle = why};
    want(demand, extras, user);
    if (!choose_the_rest()) return solution();
    if (!unmet_by_extra_.empty()) return {.obstacle = unmet_by_extra_};
    return {.obstacle = fmt::format("needs packages that cannot agree on a version of {}", disputed_->name)};
  }

 private:
  // The goals whose choices led to a dead end.
  using Culprits = std::set<size_t>;
  // The owner of the request itself, which no goal made.
  static constexpr size_t user = SIZE_MAX;

  struct Want {
    const Demand* demand;
    size_t owner;  // The goal whose chosen file has this demand.
  };

  // A package for which a file has to be chosen. Each of its wanted extras is a goal too, which takes the
  // same file and adds the extra's demands.
  struct Goal {
    const ChannelPackage* package;
    std::string extra;
    std::vector<Want> wants;
    const FileNode* chosen = nullptr;

    bool is_pinned() const {
      return std::ranges::any_of(wants, [](const Want& each) { return each.demand->is_pin; });
    }
  };

  using Key = std::pair<const ChannelPackage*, std::string>;

  void want(const Demand& demand, const std::vector<std::string>& extras, size_t owner) {
    const auto add = [&](const std::string& extra) {
      const auto [known, is_new] = places_.try_emplace({demand.package, extra}, goals_.size());
      if (is_new) goals_.push_back({demand.package, extra});
      goals_[known->second].wants.push_back({&demand, owner});
      trail_.push_back(known->second);
    };
    add("");
    for (const std::string& extra : extras) add(normalize_project_name(extra));
  }

  void forget_wants_after(size_t count) {
    for (; trail_.size() > count; trail_.pop_back()) {
      Goal& goal = goals_[trail_.back()];
      goal.wants.pop_back();
      if (!goal.wants.empty()) continue;
      places_.erase({goal.package, goal.extra});
      goals_.pop_back();
    }
  }

  size_t goal_of(const ChannelPackage* package) const { return places_.at({package, ""}); }

  // The next goal to decide: an extra of a package that has its file, or else the first pinned package, or
  // else the first package of any kind.
  std::optional<size_t> next_goal() const {
    std::optional<size_t> pinned;
    std::optional<size_t> first;
    for (size_t place = 0; place < goals_.size(); ++place) {
      const Goal& goal = goals_[place];
      if (goal.chosen != nullptr) continue;
      if (!goal.extra.empty()) {
        if (goals_[goal_of(goal.package)].chosen != nullptr) return place;
        continue;
      }
      if (!first) first = place;
      if (!pinned && goal.is_pinned()) pinned = place;
    }
    return pinned ? pinned : first;
  }

  // Decides the remaining goals. Returns none on success, and otherwise the culprits of the dead end.
  std::optional<Culprits> choose_the_rest() {
    throw_if_interrupted();
    const std::optional<size_t> goal = next_goal();
    if (!goal) return std::nullopt;
    Culprits culprits{goals_[*goal].wants.front().owner};
    if (goals_[*goal].extra.empty() ? choose_file(*goal, culprits) : choose_extra(*goal, culprits))
      return std::nullopt;
    return culprits;
  }

  bool choose_extra(size_t goal, Culprits& culprits) {
    const size_t base = goal_of(goals_[goal].package);
    const FileNode& file = *goals_[base].chosen;
    const std::vector<const Demand*> demands = view_.demands_of_extra(file, goals_[goal].extra);
    culprits.insert(base);
    for (const Demand* demand : demands) {
      const std::string why = view_.why_unmet(*demand);
      if (why.empty()) continue;
      if (unmet_by_extra_.empty()) unmet_by_extra_ = why;
      return false;
    }
    return attempt(goal, file, demands, culprits) == Outcome::solved;
  }

  bool choose_file(size_t goal, Culprits& culprits) {
    const ChannelPackage& package = *goals_[goal].package;
    size_t first = 0;
    size_t last = package.files.size();
    for (const auto& [demand, owner] : goals_[goal].wants) {
      if (demand->first > first || demand->last < last) culprits.insert(owner);
      first = std::max(first, demand->first);
      last = std::min(last, demand->last);
    }
    const auto& is_preferred = view_.choice().is_preferred;
    for (const bool takes_preferred : {true, false}) {
      for (size_t place = first; place < last && (takes_preferred || is_preferred); ++place) {
        const FileNode& file = package.files[place];
        if (!is_wanted(goal, file, culprits)) continue;
        const ChannelResolver::MachineView::Prospect& prospect = view_.prospect_of(file);
        if (!prospect.obstacle.empty() || (is_preferred && is_preferred(file) != takes_preferred)) continue;
        const Outcome outcome = attempt(goal, file, prospect.demands, culprits);
        if (outcome != Outcome::try_another) return outcome == Outcome::solved;
      }
    }
    if (disputed_ == nullptr) disputed_ = &package;
    return false;
  }

  bool is_wanted(size_t goal, const FileNode& file, Culprits& culprits) const {
    for (const auto& [demand, owner] : goals_[goal].wants) {
      if (demand->accepts(file)) continue;
      culprits.insert(owner);
      return false;
    }
    return true;
  }

  enum class Outcome { solved, try_another, go_back };

  // Takes `file` for the goal, unless one of its demands conflicts with an earlier choice, and goes on to the
  // other goals.
  Outcome attempt(size_t goal, const FileNode& file, const std::vector<const Demand*>& demands,
                  Culprits& culprits) {
    for (const Demand* demand : demands) {
      const auto other = places_.find({demand->package, ""});
      const FileNode* chosen = demand->package == file.package ? &file
                               : other == places_.end()        ? nullptr
                                                               : goals_[other->second].chosen;
      if (chosen == nullptr || demand->accepts(*chosen)) continue;
      if (other->second != goal) culprits.insert(other->second);
      if (disputed_ == nullptr) disputed_ = demand->package;
      return Outcome::try_another;
    }
    const size_t earlier = trail_.size();
    goals_[goal].chosen = &file;
    for (const Demand* demand : demands)
      if (demand->package != nullptr) want(*demand, demand->requirement.extras, goal);
    std::optional<Culprits> deeper = choose_the_rest();
    if (!deeper) return Outcome::solved;
    forget_wants_after(earlier);
    goals_[goal].chosen = nullptr;
    // If this goal had no part in the dead end, another file of it cannot help, so the search jumps past it.
    if (deeper->erase(goal) == 0) {
      culprits = std::move(*deeper);
      return Outcome::go_back;
    }
    culprits.merge(*deeper);
    return Outcome::try_another;
  }

  Solution solution() {
    Solution answer{.asked = goals_.front().chosen};
    std::vector<const FileNode*> chosen;
    for (const Goal& goal : goals_) {
      chosen.push_back(goal.chosen);
      for (const Demand* demand : goal.extra.empty() ? view_.prospect_of(*goal.chosen).demands
                                                     : view_.demands_of_extra(*goal.chosen, goal.extra))
        if (demand->package == nullptr) add_once(answer.other_requirements, without_marker(*demand));
    }
    // A device package depends on its host package, and must come after it. So the host package's own demands
    // for its device packages are left out of the ordering.
    answer.files = dependencies_first(chosen, [&](const FileNode* file) {
      const ChannelResolver::MachineView::Prospect& prospect = view_.prospect_of(*file);
      std::vector<const FileNode*> needed;
      for (size_t index = 0; index + prospect.device_packages < prospect.demands.size(); ++index)
        if (const ChannelPackage* package = prospect.demands[index]->package)
          needed.push_back(goals_[goal_of(package)].chosen);
      return needed;
    });
    return answer;
  }

  ChannelResolver::MachineView& view_;
  std::vector<Goal> goals_;  // In the order in which they were first wanted.
  std::map<Key, size_t> places_;
  std::vector<size_t> trail_;  // The goal of each want, so that they can be undone in order.
  // The first dead ends, for the message.
  const ChannelPackage* disputed_ = nullptr;
  std::string unmet_by_extra_;
};

}  // namespace

std::string why_unsound(const Listing& file) {
  if (file.yanked) return "was yanked";
  return file.is_sound() ? "" : "failed after it was published";
}

ChannelResolver::ChannelResolver(ChannelGraph& graph, FileChoice choice)
    : graph_(graph), choice_(std::move(choice)) {}

ChannelResolver::~ChannelResolver() = default;

ChannelResolver::MachineView& ChannelResolver::view_of(const UserMachine& machine) {
  std::unique_ptr<MachineView>& view = views_[&machine];
  if (!view) view = std::make_unique<MachineView>(graph_, choice_, machine);
  return *view;
}

Solution ChannelResolver::resolve(const Demand& demand, const UserMachine& machine) {
  return Search(view_of(machine)).run(demand, demand.requirement.extras);
}

Solution ChannelResolver::resolve(const FileNode& file, const UserMachine& machine,
                                  const std::vector<std::string>& extras) {
  return Search(view_of(machine)).run(graph_.demand_for(file), extras);
}

std::string ChannelResolver::obstacle(const FileNode& file) {
  std::string why = choice_.why_barred(file.listing);
  if (!why.empty()) return why;
  for (const UserMachine* machine : graph_.machines_for(file)) {
    const Solution solution = resolve(file, *machine);
    if (solution) return "";
    // The least helpful reason is that a dependency is for other machines, so any later reason replaces it.
    if (why.empty() || why.find(", which is for ") != std::string::npos) why = solution.obstacle;
  }
  return why;
}

std::vector<std::pair<const UserMachine*, Solution>> ChannelResolver::newest_for_each_machine(
    const ChannelPackage& package) {
  std::vector<std::pair<const UserMachine*, Solution>> found;
  std::map<std::pair<std::string, std::string>, std::set<const UserMachine*>> served;
  for (const FileNode& file : package.files) {
    std::set<const UserMachine*>& own = served[{file.listing.format, file.listing.gpu_folder()}];
    for (const UserMachine* machine : graph_.machines_for(file)) {
      if (own.contains(machine)) continue;
      if (Solution solution = resolve(file, *machine)) {
        own.insert(machine);
        found.emplace_back(machine, std::move(solution));
      }
    }
  }
  return found;
}

}  // namespace rockpack
