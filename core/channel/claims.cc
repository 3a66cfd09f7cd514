#include "core/channel/claims.h"

#include <algorithm>

#include "base/lists.h"
#include "core/channel/channel.h"
#include "core/channel/resolver.h"
#include "core/channel/statements.h"

namespace rockpack {
namespace {

// Maps the path of each needed file to the paths of the arriving files that need it.
using Claims = std::map<std::string, std::set<std::string>>;

// Resolves each arriving file on each of its machines. A file that is being pruned is chosen only if no other
// will do. The catalog pages that this reads are added to `pages`.
Claims find_claims(const std::vector<Listing>& arriving, CatalogPages& pages, const ChannelContext& channel) {
  const Catalog catalog(channel.store);
  std::set<std::string> going;
  GraphSource source{.names = catalog.names_so_far(), .listings = [&](const std::string& name) {
                       if (!pages.contains(name)) pages[name] = catalog.page(name);
                       std::vector<Listing> all = pages[name].pruning;
                       for (const Listing& listing : all) going.insert(listing.path);
                       append(all, pages[name].files);
                       for (const Listing& listing : arriving)
                         if (normalize_project_name(listing.name) == name) all.push_back(listing);
                       return with_needs(std::move(all), channel.store, channel.reporter);
                     }};
  for (const auto& [name, page] : pages) source.names.push_back(name);
  ChannelGraph graph(std::move(source), channel.formats, channel.rules);
  ChannelResolver resolver(
      graph, {.is_preferred = [&](const FileNode& file) { return !going.contains(file.listing.path); }});

  Claims claims;
  for (const Listing& listing : arriving) {
    for (const std::string& sibling : listing.needs.value().siblings) claims[sibling].insert(listing.path);
    if (listing.needs->requirements.empty()) continue;
    const FileNode& file = *graph.file_at(listing.path);
    for (const UserMachine* machine : graph.machines_for(file)) {
      for (const std::vector<std::string>& extras : graph.extras_of(file)) {
        // `prune` keeps a package's newest release anyway, so that needs no claim.
        for (const FileNode* needed : resolver.resolve(file, *machine, extras).files)
          if (needed->release != 0) claims[needed->listing.path].insert(listing.path);
      }
    }
  }
  return claims;
}

}  // namespace

void claim_needed_files(const std::vector<Listing>& arriving, CatalogPages pages,
                        const ChannelContext& channel, const std::function<void(const CatalogPage&)>& check) {
  const time_t now = std::time(nullptr);
  const Claims claims = find_claims(arriving, pages, channel);
  const auto is_claimed = [&](const Listing& listing) { return claims.contains(listing.path); };
  for (const auto& [name, seen] : pages) {
    if (std::ranges::none_of(seen.files, is_claimed) && std::ranges::none_of(seen.pruning, is_claimed))
      continue;
    Catalog(channel.store).edit(name, [&](CatalogPage& page) {
      if (const auto going = std::ranges::find_if(page.pruning, is_claimed); going != page.pruning.end())
        throw Error(being_pruned(channel.store, going->path));
      check(page);
      for (Listing& listing : page.files) {
        if (!is_claimed(listing)) continue;
        std::erase_if(listing.claims,
                      [&](const auto& each) { return each.second < now - longest_publish_seconds; });
        for (const std::string& path : claims.at(listing.path)) listing.claims[path] = now;
      }
    });
  }
}

}  // namespace rockpack
