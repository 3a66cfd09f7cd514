#include "core/channel/tombstones.h"

#include "base/digest.h"
#include "core/channel/catalog.h"
#include "core/sign/bundle.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr const char* kind = "rockpack-pruned";
constexpr int tombstone_schema = 1;

}  // namespace

std::string tombstone_key(const std::string& path) { return "pruned/" + to_hex(sha256(path)) + ".json"; }

std::optional<Tombstone> read_tombstone(const Store& store, const std::string& path) {
  const std::string key = tombstone_key(path);
  const std::optional<std::string> text = store.read(key);
  if (!text) return std::nullopt;
  const Json document = parse_stored(*text, store.url(key), kind, tombstone_schema);
  try {
    return Tombstone{document.at("sha256"), document.at("sound")};
  } catch (const Json::exception& error) {
    throw Error(store.url(key) + " is damaged: " + error.what());
  }
}

void write_tombstone(const Store& store, const Listing& listing) {
  const std::string text = to_json_text(Json{{"kind", kind},
                                             {"schema", tombstone_schema},
                                             {"path", listing.path},
                                             {"sha256", listing.sha256},
                                             {"sound", listing.is_sound()}});
  store.update({tombstone_key(listing.path), "application/json",
                [&](const std::optional<std::string>&) { return text; }});
}

Tombstoned find_tombstoned(const std::vector<Listing>& listings, const Store& store) {
  std::vector<std::optional<Tombstone>> tombstones(listings.size());
  over_connections(listings.size(),
                   [&](size_t index) { tombstones[index] = read_tombstone(store, listings[index].path); });
  Tombstoned found;
  for (size_t index = 0; index < listings.size(); ++index) {
    if (!tombstones[index]) continue;
    const Listing& listing = listings[index];
    const bool is_listed = find_listing(Catalog(store).listings(listing.name), listing.path) != nullptr;
    (is_listed ? found.restored : found.pruned).push_back(listing);
  }
  return found;
}

std::vector<std::string> paths_with_tombstones(const Store& store) {
  std::set<std::string> keys;
  for (const StoredFile& file : store.list()) keys.insert(file.key);
  std::vector<std::string> paths;
  for (const std::string& key : keys)
    if (keys.contains(key + bundle_suffix) && keys.contains(tombstone_key(key))) paths.push_back(key);
  return paths;
}

}  // namespace rockpack
