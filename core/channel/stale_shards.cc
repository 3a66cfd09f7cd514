#include "core/channel/stale_shards.h"

#include <algorithm>

#include "base/dates.h"
#include "core/channel/indexes.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr const char* key = "pruned/shards.json";
constexpr const char* kind = "rockpack-stale-shards";
constexpr int schema = 1;
constexpr time_t week = time_t{7} * 24 * 3600;

using Times = std::map<std::string, std::string>;

Times parse_times(const std::optional<std::string>& text, const std::string& origin) {
  try {
    return text ? parse_stored(*text, origin, kind, schema).at("since").get<Times>() : Times();
  } catch (const Json::exception& error) {
    throw Error(origin + " is damaged, and can be deleted: " + error.what());
  }
}

}  // namespace

std::vector<StoredFile> expired_shards(const std::vector<StoredFile>& stored,
                                       const std::set<std::string>& current, const Store& store) {
  const auto is_judged = [&](const StoredFile& file) { return current.contains(shard_list_of(file.key)); };
  std::vector<StoredFile> expired;
  if (std::ranges::none_of(stored, is_judged)) return expired;
  const time_t now = std::time(nullptr);
  store.update({key, "application/json", [&](const std::optional<std::string>& text) {
                  Times earlier = parse_times(text, store.url(key));
                  Times since;
                  expired.clear();
                  for (const StoredFile& file : stored) {
                    if (current.contains(file.key) || (!is_judged(file) && !earlier.contains(file.key)))
                      continue;
                    since[file.key] = earlier.try_emplace(file.key, format_time(now)).first->second;
                    if (is_judged(file) && parse_time(since[file.key]).value_or(now) < now - week)
                      expired.push_back(file);
                  }
                  return to_json_text(Json{{"kind", kind}, {"schema", schema}, {"since", since}});
                }});
  return expired;
}

}  // namespace rockpack
