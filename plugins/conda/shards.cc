// Sharded repodata (CEP 16). The records of each package name form one shard, in msgpack and zstd, and a
// shard's file is named by its SHA-256. One more page maps the names to those digests. Inside these pages,
// digests are raw bytes and not hex.

#include <fmt/core.h>

#include <map>

#include "base/digest.h"
#include "formats/json.h"
#include "plugins/conda/pages.h"

namespace rockpack::conda {
namespace {

Json raw_digest(const std::string& hex) {
  std::vector<uint8_t> bytes;
  for (size_t at = 0; at + 1 < hex.size(); at += 2)
    bytes.push_back(static_cast<uint8_t>(std::strtoul(hex.substr(at, 2).c_str(), nullptr, 16)));
  return Json::binary(bytes);
}

std::string packed(const Json& document) {
  std::string bytes;
  Json::to_msgpack(document, bytes);
  return pack_page(bytes);
}

std::map<std::string, Json> shards_of(Json repodata) {
  const Json empty = {
      {"packages", Json::object()}, {"packages.conda", Json::object()}, {"removed", Json::array()}};
  std::map<std::string, Json> shards;
  for (const char* group : {"packages", "packages.conda"}) {
    for (const auto& item : repodata.at(group).items()) {
      Json& record = item.value();
      if (!record.contains("name")) continue;
      for (const char* digest : {"sha256", "md5"})
        if (record.contains(digest) && record[digest].is_string())
          record[digest] = raw_digest(record[digest]);
      Json& shard = shards.try_emplace(record["name"], empty).first->second;
      shard[group][item.key()] = std::move(record);
    }
  }
  return shards;
}

void store(const sdk::Host& host, const std::string& key, const std::string& bytes) {
  host.update_page(key, "application/zstd", [&](const std::optional<std::string>&) { return bytes; });
}

void write_shards(const sdk::Host& host, const std::string& subdir, const std::string& repodata) {
  Json index = {{"version", 1},
                {"info", {{"subdir", subdir}, {"base_url", ""}, {"shards_base_url", "shards/"}}},
                {"shards", Json::object()}};
  for (const auto& [name, shard] : shards_of(Json::parse(repodata))) {
    const std::string bytes = packed(shard);
    const std::string digest = to_hex(sha256(bytes));
    store(host, fmt::format("conda/{}/shards/{}.msgpack.zst", subdir, digest), bytes);
    index["shards"][name] = raw_digest(digest);
  }
  store(host, fmt::format("conda/{}/repodata_shards.msgpack.zst", subdir), packed(index));
}

}  // namespace

void update_shards(const sdk::Host& host, const std::string& subdir) {
  const std::string key = fmt::format("conda/{}/repodata.json.zst", subdir);
  // Another publisher may have written newer shards just before ours replaced them. So after writing, read
  // the repodata again, and repeat until it has not changed. `update_page` is only used to read it here.
  for (std::string written, current;; written = current) {
    host.update_page(key, "application/zstd",
                     [&](const std::optional<std::string>& page) { return current = page.value(); });
    if (current == written) return;
    write_shards(host, subdir, unpack_page(current, key));
  }
}

}  // namespace rockpack::conda
