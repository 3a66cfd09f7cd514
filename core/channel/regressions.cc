// Compares the packages that are about to be published with the previous release, for a channel's
// `max_growth` and `keep_gpus`. See find_regressions() in release.h.
#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/channel/release.h"
#include "core/channel/release_query.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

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
           {{Excused::Kind::growth}}}};
}

// For each target, the GPU specs that brought it in. A waiver may name the target or any of these.
using SpecsByTarget = std::map<std::string, std::vector<std::string>>;

SpecsByTarget named_targets(const Listing& listing, const Rules& rules) {
  SpecsByTarget targets;
  for (const std::string& spec : listing.served_gpus()) {
    const std::vector<std::string> known = known_targets(spec, rules);
    for (const std::string& target : known.empty() ? listing.device_targets : known)
      targets[target].push_back(spec);
  }
  return targets;
}

// The targets that these files serve. A host package names all of its GPUs, but serves only those whose
// device packages are among `devices`.
SpecsByTarget targets_of(const std::vector<Listing>& listings, const std::vector<Listing>& devices,
                         const Rules& rules) {
  SpecsByTarget targets;
  for (const Listing& listing : listings) {
    std::set<std::string> processors;
    for (const Listing& device : device_packages_of(listing, devices))
      for (const auto& [target, specs] : named_targets(device, rules))
        processors.insert(processor_of(target));
    for (const auto& [target, specs] : named_targets(listing, rules)) {
      if (needs_device_package(listing.split_role) && !processors.contains(processor_of(target))) continue;
      for (const std::string& spec : specs) add_once(targets[target], spec);
    }
  }
  return targets;
}

// One package's files, and the device packages that it may have.
struct Builds {
  std::vector<Listing> own;
  std::vector<Listing> devices;
};

// The earlier files whose GPUs the new release has to keep. With --each-gpu, one job may build a single GPU
// folder or many. Another folder counts only if it was published together with this one last time. Otherwise
// it has a job of its own, which may not have run yet.
std::vector<Listing> earlier_builds(const Listing& file, const std::vector<Listing>& published) {
  if (file.gpu_folder().empty()) return predecessors(file, published);
  std::vector<Listing> own = published;
  std::erase_if(own, [&](const Listing& each) {
    return !each.gpu_folder().empty() && each.gpu_folder() != file.gpu_folder();
  });
  const std::vector<Listing> last = predecessors(file, own);
  std::vector<Listing> earlier = published;
  std::erase_if(earlier, [&](const Listing& each) {
    return each.yanked || std::ranges::none_of(last, [&](const Listing& other) {
             return each.version == other.version && each.build_kind() == other.build_kind() &&
                    each.batch == other.batch && (!each.batch.empty() || each.published == other.published);
           });
  });
  return earlier;
}

// A regression for each target that the previous release served and this one does not. `all` has both the
// published files and the new ones.
std::vector<Regression> lost_gpus(const Listing& file, const Builds& published, Builds all,
                                  const Rules& rules) {
  const std::vector<Listing> earlier = earlier_builds(file, published.own);
  std::erase_if(all.own, [&](const Listing& each) {
    // A build that failed early has no Python or platform yet, so it counts for every kind. A pure package
    // may be released beside native ones, whose GPUs then count for it.
    const bool is_alike = each.build_kind() == file.build_kind() || each.sha256.empty() ||
                          (file.platform.architecture.empty() && each.format == file.format);
    return each.version != file.version || !is_alike;
  });
  const SpecsByTarget kept = targets_of(all.own, all.devices, rules);
  std::vector<Regression> regressions;
  for (const auto& [target, specs] : targets_of(earlier, published.devices, rules)) {
    const auto serves_it = [&, &old = target](const auto& each) {
      return each.first == old || code_runs_on(each.first, with_default_xnack(old), rules);
    };
    if (std::ranges::any_of(kept, serves_it)) continue;
    regressions.push_back(
        {fmt::format("it lacks {}, which {} had", target, earlier.front().version), {{.name = target}}});
    for (const std::string& spec : specs) regressions.back().waivers.push_back({.name = spec});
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
    Builds published{Catalog(store).listings(name)};
    published.devices = find_device_packages(store, published.own);
    Builds all = published;
    // The new files count here even if their build failed or the gate holds them back. Their GPUs are not
    // lost silently, since the gate reports them already.
    for (const Candidate& candidate : candidates) {
      Listing listing = listing_of(candidate.record);
      if (!candidate.record.is_built()) {
        listing.gpus = candidate.record.gpus;
        listing.split_role = split_role_of(has_host(listing.split_role), false);
      }
      (normalize_project_name(listing.name) == name ? all.own : all.devices).push_back(std::move(listing));
    }
    for (Candidate* candidate : group) {
      const Listing file = listing_of(candidate->record);
      if (!candidate->record.is_built() || find_listing(published.own, file.path) != nullptr) continue;
      if (policy.max_growth) append(candidate->regressions, growth(file, published.own, *policy.max_growth));
      if (policy.keep_gpus && !has_host(file.split_role))
        append(candidate->regressions, lost_gpus(file, published, all, rules));
    }
  }
}

}  // namespace rockpack
