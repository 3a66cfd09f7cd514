#include "core/channel/yank.h"

#include "core/channel/statements.h"
#include "core/channel/tombstones.h"
#include "core/channel/withdrawals.h"

namespace rockpack {
namespace {

std::map<std::string, Withdrawal> withdrawals_in(const CatalogPages& pages, const ChannelContext& channel) {
  ChannelGraph graph(source_of(pages), channel.formats, channel.rules);
  return find_withdrawals(graph);
}

}  // namespace

std::vector<WithdrawnFile> yank(const std::vector<Listing>& listings, const std::string& reason, bool dry_run,
                                const ChannelContext& channel) {
  const Catalog catalog(channel.store);
  IndexWork work;
  std::set<std::string> names;
  for (const Listing& listing : listings) {
    channel.formats.named(listing.format);  // Throws before the first write if its plugin is missing.
    names.insert(normalize_project_name(listing.name));
    work.entries.push_back({listing.path});
  }
  const auto mark = [&](CatalogPage& page) {
    for (Listing& listing : page.files)
      if (find_listing(listings, listing.path) != nullptr) listing.yanked = reason;
  };

  CatalogPages pages = catalog.all_pages();
  for (auto& [name, page] : pages)
    page.files = with_needs(std::move(page.files), channel.store, channel.reporter);
  const std::map<std::string, Withdrawal> before = withdrawals_in(pages, channel);
  for (const std::string& name : names) mark(pages[name]);
  std::map<std::string, Withdrawal> after = withdrawals_in(pages, channel);
  std::vector<WithdrawnFile> withdrawn;
  for (const Listing& listing : listings) withdrawn.push_back({listing, after[listing.path]});
  for (const auto& [name, page] : pages)
    for (const Listing& listing : page.files)
      if (!listing.yanked && after.contains(listing.path) && !before.contains(listing.path))
        withdrawn.push_back({listing, after[listing.path]});
  if (dry_run) return withdrawn;

  for (const std::string& name : names) catalog.edit(name, mark);
  update_offer(std::move(work), channel);
  // If `prune` deleted one of the files meanwhile, its tombstone has to record the yank, so that the file can
  // never be published again.
  for (Listing listing : find_tombstoned(listings, channel.store).pruned) {
    listing.yanked = reason;
    write_tombstone(channel.store, listing);
  }
  return withdrawn;
}

}  // namespace rockpack
