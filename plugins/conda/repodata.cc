// A conda channel's index (CEP 36): repodata.json and repodata.json.zst for each subdir. Each page is merged
// from its own old bytes, so that a publisher who loses a race can simply merge again.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/json.h"
#include "formats/json_nesting.h"
#include "plugins/conda/conda.h"
#include "plugins/conda/pages.h"

namespace rockpack::conda {
namespace {

using Changes = std::vector<const sdk::Change*>;

// Conda has no mark for a yanked package. Its record is taken out, and its name goes into the page's
// `removed`.
void apply(const sdk::Change& change, Json& page, std::set<std::string>& removed) {
  const std::string file = fs::path(change.channel_file).filename();
  Json& records = page[file.ends_with(".conda") ? "packages.conda" : "packages"];
  if (change.kind != sdk::Change::Kind::add) {
    records.erase(file);
    removed.erase(file);
    if (change.kind == sdk::Change::Kind::yank) removed.insert(file);
    return;
  }
  if (removed.contains(file)) return;
  Json& record = records[file];
  // Keep an existing record, which another tool may have patched.
  if (!record.is_object() || record.value("sha256", "") != change.sha256) {
    require_shallow_json(change.index_record, "the record of " + file);
    record = Json::parse(change.index_record);
    record["sha256"] = change.sha256;
    record["size"] = change.size;
  }
  if (change.time == 0) return;
  // CEP 47 has a field for the time of the upload. But clients' cooldowns go by `timestamp`, which in the
  // archive is a fixed date, so both fields get that time.
  const int64_t uploaded = record.value("indexed_timestamp", change.time * 1000);
  record["indexed_timestamp"] = record["timestamp"] = uploaded;
}

std::string merge(const std::optional<std::string>& old_text, const std::string& key,
                  const std::string& subdir, const Changes& changes) {
  if (old_text) require_shallow_json(*old_text, key);
  try {
    // An empty file is a valid index with no packages.
    const Json old_page = old_text && !trim(*old_text).empty() ? Json::parse(*old_text) : Json::object();
    Json page = old_page;
    page["info"]["subdir"] = subdir;
    page.emplace("repodata_version", 1);
    page.emplace("packages", Json::object());
    page.emplace("packages.conda", Json::object());
    auto removed = page.value("removed", std::set<std::string>());
    for (const sdk::Change* change : changes) apply(*change, page, removed);
    page["removed"] = removed;
    return old_text && page == old_page ? *old_text : page.dump() + "\n";
  } catch (const Json::exception& error) {
    throw corrupt_page(key, error.what());
  }
}

void update_subdir(const sdk::Host& host, const std::string& subdir, const Changes& changes) {
  const std::string key = fmt::format("conda/{}/repodata.json", subdir);
  const std::string packed_key = key + ".zst";
  std::string stored;
  host.update_page(key, "application/json", [&](const std::optional<std::string>& old_page) {
    return stored = merge(old_page, key, subdir, changes);
  });
  host.update_page(packed_key, "application/zstd", [&](const std::optional<std::string>& old_page) {
    // Clients prefer this page, so its first version must list what another indexer left in the plain one.
    if (!old_page || old_page->empty()) return pack_page(stored);
    const std::string old_text = unpack_page(*old_page, packed_key);
    const std::string text = merge(old_text, packed_key, subdir, changes);
    return text == old_text ? *old_page : pack_page(text);
  });
}

}  // namespace

void index(const sdk::Host& host, const std::vector<sdk::Change>& changes) {
  // Clients reject a channel that has no noarch index, so it is written first.
  std::map<std::string, Changes, std::greater<>> by_subdir{{"noarch", {}}, {"linux-64", {}}};
  for (const sdk::Change& change : changes)
    by_subdir[fs::path(change.channel_file).parent_path().filename()].push_back(&change);
  // Only a channel's changes have a time. A dist is read from disk, where no client asks for shards.
  const bool is_channel =
      std::ranges::any_of(changes, [](const sdk::Change& each) { return each.time != 0; });
  for (const auto& [subdir, own_changes] : by_subdir) {
    update_subdir(host, subdir, own_changes);
    if (is_channel) update_shards(host, subdir);
  }
}

}  // namespace rockpack::conda
