#include "core/channel/offer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/interrupt.h"
#include "core/channel/front_page.h"
#include "core/channel/indexes.h"
#include "core/channel/statements.h"
#include "core/channel/tombstones.h"
#include "core/channel/withdrawals.h"

namespace rockpack {
namespace {

// One file's entry in the indexes, to be written.
struct Rewrite {
  const Listing* listing;
  std::optional<Withdrawal> wanted;
  std::optional<ArchiveInfo> archive;
  bool was_just_stored = false;
};

class OfferUpdate {
 public:
  OfferUpdate(IndexWork work, const ChannelContext& channel)
      : work_(std::move(work)), channel_(channel), catalog_(channel.store) {}

  // Another command may change the catalog while this one writes, and our writes may then overwrite its newer
  // index entries. So after each pass the catalog is read again, until it has not changed.
  UpdatedOffer run() {
    const bool is_bucket = channel_.store.is_bucket();
    ChannelSettings settings = catalog_.settings();
    const bool was_for_bucket = settings.is_for_bucket.value_or(is_bucket);
    // A channel that was copied from a folder into a bucket lacks the keys that only a bucket needs.
    work_.rewrites_all |= is_bucket && !was_for_bucket;
    if (work_.rewrites_all && is_bucket) recall_pruned_files();
    for (CatalogPages pages = catalog_.all_pages(std::move(work_.just_written));;) {
      make_one_pass(pages, settings);
      work_ = {};
      const std::string public_url = std::exchange(settings, catalog_.settings()).public_url;
      CatalogPages again = catalog_.all_pages();
      if (again == pages && settings.public_url == public_url) break;
      pages = std::move(again);
    }
    if (settings.is_for_bucket != is_bucket)
      catalog_.edit_settings([&](ChannelSettings& each) { each.is_for_bucket = is_bucket; });
    return std::move(result_);
  }

 private:
  // Copying a folder over a bucket does not touch the pages that only a bucket has, nor delete the files that
  // were pruned in the folder. Those pages may still offer such a file, even one that was yanked first.
  // Adding the files to `written_` makes write_indexes() take them out.
  void recall_pruned_files() {
    for (const std::string& path : paths_with_tombstones(channel_.store)) {
      try {
        const Listing listing = listing_of(peek_statement(channel_.store, path));
        if (channel_.formats.named(listing.format).info().can_remove) written_[path] = listing;
      } catch (const Error& error) {
        throw_if_interrupted();
        channel_.reporter.warning(
            {.message =
                 fmt::format("the indexes may still have {}, which was pruned: {}", path, error.what())});
      }
    }
  }

  // Updates the indexes and the front page from `pages`. It also applies its own changes of the catalog to
  // `pages`, so that run() can tell them from another command's.
  void make_one_pass(CatalogPages& pages, const ChannelSettings& settings) {
    std::set<std::string> to_record;
    result_.files = 0;
    for (auto& [name, page] : pages) {
      const auto count_known = [&files = page.files] {
        return std::ranges::count_if(files, [](const Listing& each) { return each.needs.has_value(); });
      };
      const ptrdiff_t before = count_known();
      page.files = with_needs(std::move(page.files), channel_.store, channel_.reporter);
      if (count_known() != before) to_record.insert(name);
      result_.files += page.files.size();
    }
    ChannelGraph graph(source_of(pages), channel_.formats, channel_.rules);
    result_.withdrawals = find_withdrawals(graph);
    std::vector<Rewrite> rewrites = find_rewrites(pages);
    read_archives(rewrites);

    // Each entry is marked as unsettled in the catalog before the indexes change. If this run is killed, the
    // next one then knows to write that entry again.
    std::map<std::string, std::map<std::string, std::optional<Withdrawal>>> changed;
    for (const Rewrite& each : rewrites)
      if (each.wanted != each.listing->withdrawal || each.listing->is_unsettled)
        changed[normalize_project_name(each.listing->name)][each.listing->path] = each.wanted;
    for (const auto& [name, own] : changed) {
      to_record.insert(name);
      catalog_.edit(name, [&paths = own](CatalogPage& page) {
        for (Listing& listing : page.files) listing.is_unsettled |= paths.contains(listing.path);
      });
    }
    write_indexes(rewrites, graph, settings);
    for (const std::string& name : to_record) record(name, changed[name], pages[name]);

    ChannelResolver resolver(graph);
    for (const IndexWork::Entry& entry : work_.entries) {
      const FileNode* file = entry.archive ? graph.file_at(entry.path) : nullptr;
      if (const std::string why = file != nullptr ? resolver.obstacle(*file) : ""; !why.empty())
        result_.obstacles[entry.path] = why;
    }
    update_front_page(graph, resolver, settings.public_url, channel_);
  }

  std::vector<Rewrite> find_rewrites(const CatalogPages& pages) const {
    std::map<std::string, const IndexWork::Entry*> asked;
    for (const IndexWork::Entry& entry : work_.entries) asked.emplace(entry.path, &entry);
    // The pointers lead into one vector, so this keeps the requested entries in their order: dependencies
    // first.
    std::multimap<const IndexWork::Entry*, Rewrite> in_order;
    for (const auto& [name, page] : pages) {
      for (const Listing& listing : page.files) {
        Rewrite rewrite{&listing};
        if (const auto found = result_.withdrawals.find(listing.path); found != result_.withdrawals.end())
          rewrite.wanted = found->second;
        const auto own = written_.find(listing.path);
        const bool differs = listing.is_unsettled || rewrite.wanted != listing.withdrawal ||
                             (own != written_.end() && rewrite.wanted != own->second.withdrawal);
        const IndexWork::Entry* entry = asked.contains(listing.path) ? asked[listing.path] : nullptr;
        if (!differs && entry == nullptr && !work_.rewrites_all) continue;
        if (channel_.formats.find(listing.format) == nullptr) {
          channel_.reporter.warning(
              {.message = fmt::format("the indexes may be wrong about {}", listing.path),
               .help = fmt::format("run `rockpack reindex` with the --plugin for {}", listing.format)});
          continue;
        }
        if (entry != nullptr) rewrite.archive = entry->archive;
        rewrite.was_just_stored = rewrite.archive.has_value();
        in_order.emplace(entry, std::move(rewrite));
      }
    }
    std::vector<Rewrite> rewrites;
    for (auto& [entry, rewrite] : in_order) rewrites.push_back(std::move(rewrite));
    return rewrites;
  }

  // Reads from the statements what the indexes need to know of each file. It also stores any missing alias
  // keys, which a channel lacks if it was copied from a folder or written by rockpack 0.1.
  void read_archives(std::vector<Rewrite>& rewrites) const {
    const Store& store = channel_.store;
    over_connections(rewrites.size(), [&](size_t index) {
      Rewrite& rewrite = rewrites[index];
      if (rewrite.was_just_stored) return;
      const Listing& listing = *rewrite.listing;
      if (!alias_keys_of(listing, store, channel_.formats).empty() && store.digest_of(listing.path))
        store_alias_keys(listing, store, channel_.formats);
      rewrite.archive = peek_archive(store, listing.path, channel_.reporter);
    });
  }

  void write_indexes(const std::vector<Rewrite>& rewrites, ChannelGraph& graph,
                     const ChannelSettings& settings) {
    IndexChanges changes;
    for (const Listing& listing : work_.removals) changes.remove(listing);
    // `prune` has unlisted these files since this run wrote their index entries. Our write may have come
    // after its removal, so they are removed again.
    for (auto& [path, listing] : written_) {
      if (graph.file_at(path) != nullptr || listing.withdrawal == taken_out) continue;
      changes.remove(listing);
      listing.withdrawal = taken_out;
    }
    bool has_new_conda_file = false;
    for (const Rewrite& rewrite : rewrites) {
      add_change(rewrite, graph.dependencies_of(rewrite.listing->format), changes);
      (written_[rewrite.listing->path] = *rewrite.listing).withdrawal = rewrite.wanted;
      has_new_conda_file |= (rewrite.was_just_stored || work_.rewrites_all) &&
                            graph.dependencies_of(rewrite.listing->format) == DependencyKind::conda;
    }
    // pixi gives up if its request for the sharded index gets a 403, so a bucket that hides missing keys
    // needs that index. But micromamba caches it for a day, and so sees new builds and yanks late. A channel
    // that can do without the index therefore gets none.
    const bool starts_shards = has_new_conda_file && settings.policy.value_or(ChannelConfig()).conda_shards &&
                               channel_.store.hides_missing_keys();
    result_.pages.merge(changes.apply(channel_.store, channel_.formats, starts_shards));
  }

  void add_change(const Rewrite& rewrite, DependencyKind kind, IndexChanges& changes) const {
    const Listing& listing = *rewrite.listing;
    const bool can_remove = channel_.formats.named(listing.format).info().can_remove;
    const time_t published = listing.published != 0 ? listing.published : std::time(nullptr);
    if (rewrite.wanted) {
      if (can_remove && (rewrite.wanted->is_hidden || !rewrite.archive)) {
        changes.remove(listing);
      } else if (rewrite.archive) {
        changes.yank(listing, *rewrite.archive, published, rewrite.wanted->reason);
      }
      return;
    }
    if (!rewrite.archive) return;
    // A format keeps an entry marked as yanked for as long as it has the entry, so one that may be marked is
    // removed and added again. That includes every wheel when all is rewritten: in a bucket, the index page
    // under `folder/` may still have a mark from before the channel was last copied there.
    const bool may_be_marked =
        listing.withdrawal || listing.is_unsettled || written_.contains(listing.path) ||
        (work_.rewrites_all && kind == DependencyKind::python && listing.published != 0);
    if (may_be_marked && can_remove) changes.remove(listing);
    changes.add(listing, *rewrite.archive, published);
  }

  // Stores in the catalog what the indexes now say, and the needs that were read from statements. `seen` gets
  // the same changes.
  void record(const std::string& name, const std::map<std::string, std::optional<Withdrawal>>& changed,
              CatalogPage& seen) const {
    std::map<std::string, std::optional<FileNeeds>> needs;
    for (const Listing& listing : seen.files) needs[listing.path] = listing.needs;
    const auto change = [&](CatalogPage& page) {
      for (Listing& listing : page.files) {
        if (!listing.needs) listing.needs = needs[listing.path];
        if (!changed.contains(listing.path)) continue;
        listing.withdrawal = changed.at(listing.path);
        listing.is_unsettled = false;
      }
    };
    catalog_.edit(name, change);
    change(seen);
  }

  // Marks a file in `written_` that this run has already removed from the indexes.
  static inline const Withdrawal taken_out{"it was pruned", true};

  IndexWork work_;
  const ChannelContext& channel_;
  Catalog catalog_;
  std::map<std::string, Listing> written_;  // By path, as this run last knew each to be in the indexes.
  UpdatedOffer result_;
};

}  // namespace

UpdatedOffer update_offer(IndexWork work, const ChannelContext& channel) {
  return OfferUpdate(std::move(work), channel).run();
}

}  // namespace rockpack
