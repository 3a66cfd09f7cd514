#include "core/channel/prune.h"

#include <algorithm>

#include "base/dates.h"
#include "base/lists.h"
#include "core/channel/debug_files.h"
#include "core/channel/indexes.h"
#include "core/channel/tombstones.h"
#include "formats/json.h"

namespace rockpack {
namespace {

using State = PruneEntry::State;
using EntriesByName = std::map<std::string, std::vector<PruneEntry*>>;

// Moves an entry to the page's `pruning` list. It does nothing if the entry differs from what the plan saw,
// which is how a publisher's new claim saves a file without any lock.
void mark(const PruneEntry& entry, CatalogPage& page) {
  const std::string& path = entry.listing.path;
  const bool is_new =
      find_listing(page.files, path) == nullptr && find_listing(page.pruning, path) == nullptr;
  if (entry.state == State::unlisted ? is_new : std::erase(page.files, entry.listing) != 0)
    page.pruning.push_back(entry.listing);
}

// The entries that can be marked next, because no unmarked entry needs them. An entry whose file is gone need
// not wait, since it is of no use to its dependents anyway.
EntriesByName next_to_mark(std::vector<PruneEntry>& entries) {
  std::set<std::string> needed;
  for (const PruneEntry& entry : entries)
    if (entry.state != State::marked) needed.insert(entry.needs.begin(), entry.needs.end());
  EntriesByName next;
  for (PruneEntry& entry : entries) {
    if (entry.why_kept.empty() && entry.state != State::marked &&
        (entry.state == State::gone || !needed.contains(entry.listing.path)))
      next[normalize_project_name(entry.listing.name)].push_back(&entry);
  }
  return next;
}

// Marks the entries that go, dependents first, and returns their listings in that order. If one cannot be
// marked, the siblings that it needs stay too.
std::vector<Listing> mark_all(std::vector<PruneEntry> entries, const Store& store) {
  std::vector<Listing> marked;
  for (const PruneEntry& entry : entries)
    if (entry.state == State::marked && entry.why_kept.empty()) marked.push_back(entry.listing);
  for (EntriesByName next = next_to_mark(entries); !next.empty(); next = next_to_mark(entries)) {
    for (const auto& [name, own] : next) {
      const CatalogPage page = Catalog(store).edit(name, [&, &list = own](CatalogPage& current) {
        for (const PruneEntry* entry : list) mark(*entry, current);
      });
      for (PruneEntry* entry : own) {
        if (const Listing* listing = find_listing(page.pruning, entry->listing.path)) {
          entry->state = State::marked;
          marked.push_back(*listing);
        } else {
          entry->why_kept = "it has changed";
        }
      }
    }
  }
  return marked;
}

// The stored files to delete: each pruned package with its alias keys, and every key that continues one of
// those after a dot, such as its signature, its failure report and its metadata.
std::vector<StoredFile> files_of(const PrunePlan& plan, const Store& store, const Formats& formats) {
  std::map<std::string, bool> goes;
  for (const PruneEntry& entry : plan.entries) {
    goes[entry.listing.path] = entry.why_kept.empty();
    for (const std::string& alias : alias_keys_of(entry.listing, store, formats))
      goes[alias] = entry.why_kept.empty();
  }
  std::vector<StoredFile> files;
  for (const StoredFile& file : plan.stored) {
    fs::path owner = file.key;
    while (!goes.contains(owner) && owner.has_extension()) owner.replace_extension();
    if (const auto found = goes.find(owner); found != goes.end() && found->second) files.push_back(file);
  }
  return files;
}

// A conda shard is named by its digest, so each change to the index leaves an old shard behind. Clients may
// cache the list of shards for days, so an old one cannot be deleted at once. This page records when each was
// first found to be out of use.
constexpr const char* shards_key = "pruned/shards.json";
constexpr const char* shards_kind = "rockpack-stale-shards";
constexpr int shards_schema = 1;
constexpr time_t week = time_t{7} * 24 * 3600;

using Times = std::map<std::string, std::string>;

Times parse_times(const std::optional<std::string>& text, const std::string& origin) {
  try {
    return text ? parse_stored(*text, origin, shards_kind, shards_schema).at("since").get<Times>() : Times();
  } catch (const Json::exception& error) {
    throw Error(origin + " is damaged, and can be deleted: " + error.what());
  }
}

// Returns the shards that no index has named for a week, and updates the page above. `current` has the keys
// of the index pages that were just written. Only the shards of those indexes are judged, since it is not
// known which of the others are in use.
std::vector<StoredFile> expired_shards(const std::vector<StoredFile>& stored,
                                       const std::set<std::string>& current, const Store& store) {
  const auto is_judged = [&](const StoredFile& file) { return current.contains(shard_list_of(file.key)); };
  std::vector<StoredFile> expired;
  if (std::ranges::none_of(stored, is_judged)) return expired;
  const time_t now = std::time(nullptr);
  store.update({shards_key, "application/json", [&](const std::optional<std::string>& text) {
                  Times earlier = parse_times(text, store.url(shards_key));
                  Times since;
                  expired.clear();
                  for (const StoredFile& file : stored) {
                    if (current.contains(file.key) || (!is_judged(file) && !earlier.contains(file.key)))
                      continue;
                    since[file.key] = earlier.try_emplace(file.key, format_time(now)).first->second;
                    if (is_judged(file) && parse_time(since[file.key]).value_or(now) < now - week)
                      expired.push_back(file);
                  }
                  return to_json_text(
                      Json{{"kind", shards_kind}, {"schema", shards_schema}, {"since", since}});
                }});
  return expired;
}

}  // namespace

void prune(PrunePlan& plan, const ChannelContext& channel) {
  const PassTimer timer(channel.reporter, "prune");
  const Store& store = channel.store;
  const std::vector<Listing> marked = mark_all(plan.entries, store);
  std::set<std::string> names;
  std::set<std::string> paths;
  for (const Listing& listing : marked) {
    names.insert(normalize_project_name(listing.name));
    paths.insert(listing.path);
  }
  for (PruneEntry& entry : plan.entries)
    if (entry.why_kept.empty() && !paths.contains(entry.listing.path))
      entry.why_kept = "another publisher has changed it, or what needs it";

  over_connections(marked.size(), [&](size_t index) { write_tombstone(store, marked[index]); });
  IndexWork work{.removals = marked};
  // A publisher that was killed after it wrote the catalog has left its files out of the indexes. So the
  // newest files are indexed here, or removing the older ones could leave users with nothing.
  for (const PruneEntry& entry : plan.entries)
    if (entry.is_newest && entry.listing.published != 0 &&
        names.contains(normalize_project_name(entry.listing.name)))
      work.entries.push_back({entry.listing.path});
  const std::set<std::string> pages = update_offer(std::move(work), channel).pages;

  // The debug files are deleted before the statements, since only a statement says which ones its package
  // has.
  std::vector<Listing> staying;
  for (const PruneEntry& entry : plan.entries)
    if (!entry.why_kept.empty()) staying.push_back(entry.listing);
  prune_debug_files(marked, std::move(staying), store, channel.reporter);

  std::vector<StoredFile> files = files_of(plan, store, channel.formats);
  append(files, expired_shards(plan.stored, pages, store));
  append(files, plan.abandoned_uploads);
  over_connections(files.size(), [&](size_t index) { store.remove(files[index]); });
  for (const std::string& name : names) {
    Catalog(store).edit(name, [&](CatalogPage& page) {
      std::erase_if(page.pruning, [&](const Listing& listing) { return paths.contains(listing.path); });
    });
  }
}

}  // namespace rockpack
