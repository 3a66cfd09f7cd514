#include "core/channel/regressions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/channel/catalog.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

// The builds that this one follows: of its own kind or else, for a new Python, of its format.
std::vector<Listing> predecessors(const Listing& file, const std::vector<Listing>& listings) {
  for (const bool needs_same_python : {true, false}) {
    std::vector<Listing> alike = listings;
    std::erase_if(alike, [&](const Listing& each) {
      return each.format != file.format || each.platform.architecture != file.platform.architecture ||
             (needs_same_python && each.python != file.python);
    });
    if (std::vector<Listing> found = previous_release(alike, file.version); !found.empty()) return found;
  }
  return {};
}

std::vector<Regression> growth(const Listing& file, std::vector<Listing> listings, double most) {
  std::erase_if(listings, [&](const Listing& each) { return each.gpu_folder() != file.gpu_folder(); });
  const std::vector<Listing> earlier = predecessors(file, listings);
  if (earlier.empty()) return {};
  const Listing& largest = *std::ranges::max_element(earlier, {}, &Listing::size);
  const double share = static_cast<double>(file.size) / static_cast<double>(largest.size) - 1;
  if (share <= most) return {};
  return {{fmt::format("it has grown by {:.1f}% since {}, from {} to {}, and the channel allows {:g}%",
                       share * 100, largest.version, format_size(largest.size), format_size(file.size),
                       most * 100),
           {growth_waiver}}};
}

// Each target, with the specs that name it.
std::map<std::string, std::vector<std::string>> targets_of(const std::vector<Listing>& listings,
                                                           const Rules& rules) {
  std::map<std::string, std::vector<std::string>> targets;
  for (const Listing& listing : listings) {
    for (const std::string& spec : listing.served_gpus()) {
      const std::vector<std::string> known = known_targets(spec, rules);
      for (const std::string& target : known.empty() ? listing.device_targets : known)
        add_once(targets[target], spec);
    }
  }
  return targets;
}

// `all` has the new files too. With --each-gpu, a release's GPUs are those of all the folders.
std::vector<Regression> lost_gpus(const Listing& file, const std::vector<Listing>& published,
                                  std::vector<Listing> all, const Rules& rules) {
  const std::vector<Listing> earlier = predecessors(file, published);
  std::erase_if(all, [&](const Listing& each) {
    // A build that failed early has no Python or platform yet.
    return each.version != file.version || (each.build_kind() != file.build_kind() && !each.sha256.empty());
  });
  const auto kept = targets_of(all, rules);
  std::vector<Regression> regressions;
  for (const auto& [target, specs] : targets_of(earlier, rules)) {
    const auto serves_it = [&, &old = target](const auto& each) {
      return each.first == old || code_runs_on(each.first, with_default_xnack(old), rules);
    };
    if (std::ranges::any_of(kept, serves_it)) continue;
    regressions.push_back(
        {fmt::format("it lacks {}, which {} had", target, earlier.front().version), {target}});
    append(regressions.back().waivers, specs);
  }
  return regressions;
}

}  // namespace

void find_regressions(Candidates& candidates, const Store& store, const ChannelConfig& policy,
                      const Rules& rules) {
  if (!policy.max_growth && !policy.keep_gpus) return;
  std::map<std::string, std::vector<Candidate*>> by_name;
  for (Candidate& candidate : candidates)
    by_name[normalize_project_name(candidate.record.name)].push_back(&candidate);
  for (const auto& [name, group] : by_name) {
    const std::vector<Listing> published = Catalog(store).listings(name);
    std::vector<Listing> all = published;
    // A build that failed is no silent loss: the gate reports it.
    for (const Candidate* candidate : group) {
      all.push_back(listing_of(candidate->record));
      if (candidate->record.state != ArtifactRecord::State::built) all.back().gpus = candidate->record.gpus;
    }
    for (Candidate* candidate : group) {
      const Listing file = listing_of(candidate->record);
      if (candidate->record.state != ArtifactRecord::State::built ||
          find_listing(published, file.path) != nullptr)
        continue;
      if (policy.max_growth) append(candidate->regressions, growth(file, published, *policy.max_growth));
      if (policy.keep_gpus && file.host.empty())
        append(candidate->regressions, lost_gpus(file, published, all, rules));
    }
  }
}

}  // namespace rockpack
