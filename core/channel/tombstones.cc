#include "core/channel/tombstones.h"

#include "base/digest.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr const char* kind = "rockpack-pruned";
constexpr int schema = 1;

}  // namespace

std::string tombstone_key(const std::string& path) { return "pruned/" + to_hex(sha256(path)) + ".json"; }

std::optional<Tombstone> read_tombstone(const Store& store, const std::string& path) {
  const std::string key = tombstone_key(path);
  const std::optional<std::string> text = store.read(key);
  if (!text) return std::nullopt;
  const Json document = parse_stored(*text, store.url(key), kind, schema);
  try {
    return Tombstone{document.at("sha256"), document.at("sound")};
  } catch (const Json::exception& error) {
    throw Error(store.url(key) + " is damaged: " + error.what());
  }
}

void write_tombstone(const Store& store, const Listing& listing) {
  const std::string text = to_json_text(Json{{"kind", kind},
                                             {"schema", schema},
                                             {"path", listing.path},
                                             {"sha256", listing.sha256},
                                             {"sound", listing.is_sound()}});
  store.update({tombstone_key(listing.path), "application/json",
                [&](const std::optional<std::string>&) { return text; }});
}

}  // namespace rockpack
