#include "core/channel/requirement_matches.h"

#include <algorithm>
#include <set>

#include "base/lists.h"
#include "base/text.h"
#include "formats/conda_spec.h"

namespace rockpack {
namespace {

// Each alternative of a conda limit such as "1.2|1.4" is one.
std::vector<Requirement> parse_all(const std::vector<std::string>& texts, DependencyKind kind) {
  std::vector<Requirement> requirements;
  for (const std::string& text : texts) {
    if (is_virtual_package(text)) continue;
    Requirement requirement = parse_requirement(text, kind);
    requirement.name = normalize_project_name(requirement.name);
    if (requirement.specifiers.size() != 1 ||
        requirement.specifiers[0].version.find('|') == std::string::npos) {
      requirements.push_back(std::move(requirement));
      continue;
    }
    for (const std::string& limit : split(requirement.specifiers[0].version, "|"))
      requirements.push_back(parse_conda_spec(requirement.name + " " + limit));
  }
  return requirements;
}

bool meets(const Listing& listing, const Requirement& requirement) {
  const std::optional<Version> version = try_parse_version(listing.version);
  return version && satisfies(*version, requirement.specifiers);
}

// `releases` has the oldest first.
void add_newest(const std::vector<std::vector<Listing>>& releases, std::vector<Listing>& matches) {
  std::map<std::string, const Listing*> newest;
  for (const std::vector<Listing>& release : releases) {
    for (const Listing& listing : release) {
      std::vector<std::string> gpus = listing.served_gpus();
      gpus.emplace_back();
      for (const std::string& gpu : gpus) {
        const Listing*& best = newest[join({listing.gpu_folder(), listing.build_kind(), gpu}, "/")];
        if (best == nullptr || listing.is_sound() || !best->is_sound()) best = &listing;
      }
    }
  }
  for (const auto& [kind, listing] : newest) add_once(matches, *listing);
}

}  // namespace

std::vector<Listing> beside(const ListedFile& dependent, std::vector<Listing> listings) {
  std::erase_if(listings, [&](const Listing& each) {
    const std::set<std::string> folders{"", each.gpu_folder(), dependent.gpu_folder()};
    return each.format != dependent.format || folders.size() == 3;
  });
  return listings;
}

std::vector<Listing> newest_matches(const std::vector<std::string>& requirements, const ListedFile& dependent,
                                    const ChannelView& channel) {
  const std::vector<Requirement> wanted = parse_all(requirements, channel.kind);
  std::map<std::string, std::vector<Listing>> allowed;
  std::vector<std::vector<std::vector<Listing>>> releases;
  for (const Requirement& requirement : wanted) {
    std::vector<Listing> listings = beside(dependent, channel.listings(requirement.name));
    std::erase_if(listings, [&](const Listing& each) { return !meets(each, requirement); });
    if (!listings.empty()) append(allowed[requirement.name], listings);
    releases.push_back(releases_in(listings));
  }
  // Each night's torchvision pins its torch. So beside a pin of torch, only an older torchvision will do.
  const auto disagrees = [&](const std::vector<Listing>& release) {
    return std::ranges::any_of(
        parse_all(channel.requirements(release.front()), channel.kind), [&](const Requirement& theirs) {
          const auto is_met = [&](const Listing& each) { return meets(each, theirs); };
          return allowed.contains(theirs.name) && std::ranges::none_of(allowed.at(theirs.name), is_met);
        });
  };
  std::vector<Listing> matches;
  for (std::vector<std::vector<Listing>>& own : releases) {
    add_newest(own, matches);
    if (channel.requirements && allowed.size() > 1 && std::erase_if(own, disagrees) != 0)
      add_newest(own, matches);
  }
  return matches;
}

}  // namespace rockpack
