// A channel's index (CEP 36). Each page is merged from its own old bytes, so that a publisher who loses a
// race can simply merge again.
#include <fmt/core.h>
#include <zstd.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/content.h"
#include "base/error.h"
#include "formats/json_nesting.h"
#include "plugins/conda/conda.h"

namespace rockpack::conda {
namespace {

using Json = nlohmann::json;
using Changes = std::vector<const sdk::Change*>;

constexpr size_t largest_page = 1'000'000'000;
constexpr int compression_level = 9;

std::string compress(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const size_t size =
      ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), compression_level);
  if (ZSTD_isError(size) != 0)
    throw Error(fmt::format("cannot compress an index: {}", ZSTD_getErrorName(size)));
  packed.resize(size);
  return packed;
}

Error corrupt_page(const std::string& key, std::string_view cause) {
  return Error({.message = fmt::format("the channel's {} is corrupt: {}", key, cause),
                .help = "restore it from a backup; rockpack will not replace a list that it cannot read"});
}

// Streams, because other indexers do not always record the size in the frame.
std::string decompress(const std::string& packed, const std::string& key) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  std::string text;
  std::string block(ZSTD_DStreamOutSize(), '\0');
  for (size_t pending = 1; pending != 0 || input.pos < input.size;) {
    ZSTD_outBuffer output{block.data(), block.size(), 0};
    pending = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(pending) != 0) throw corrupt_page(key, ZSTD_getErrorName(pending));
    if (pending != 0 && output.pos == 0 && input.pos == input.size)
      throw corrupt_page(key, "it is cut short");
    text.append(block, 0, output.pos);
    if (text.size() > largest_page) throw corrupt_page(key, "it unpacks to more than 1 GB");
  }
  return text;
}

void apply(const sdk::Change& change, Json& page, std::set<std::string>& removed) {
  const std::string file = fs::path(change.channel_file).filename();
  Json& records = page[file.ends_with(".conda") ? "packages.conda" : "packages"];
  if (change.kind == sdk::Change::Kind::yank) {
    records.erase(file);
    removed.insert(file);
    return;
  }
  // Keep an existing record, which another tool may have patched.
  if (removed.contains(file) ||
      (records.contains(file) && records[file].value("sha256", "") == change.sha256))
    return;
  require_shallow_json(change.index_record, "the record of " + file);
  Json& record = records[file] = Json::parse(change.index_record);
  record["sha256"] = change.sha256;
  record["size"] = change.size;
}

std::string merge(const std::optional<std::string>& old_text, const std::string& key,
                  const std::string& subdir, const Changes& changes) {
  if (old_text) require_shallow_json(*old_text, key);
  try {
    const Json old_page = old_text ? Json::parse(*old_text) : Json::object();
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
    if (!old_page) return compress(stored);
    const std::string old_text = decompress(*old_page, packed_key);
    const std::string text = merge(old_text, packed_key, subdir, changes);
    return text == old_text ? *old_page : compress(text);
  });
}

}  // namespace

void index(const sdk::Host& host, const std::vector<sdk::Change>& changes) {
  // Clients reject a channel that has no noarch index, so it is written first.
  std::map<std::string, Changes, std::greater<>> by_subdir{{"noarch", {}}, {"linux-64", {}}};
  for (const sdk::Change& change : changes)
    by_subdir[fs::path(change.channel_file).parent_path().filename()].push_back(&change);
  for (const auto& [subdir, own_changes] : by_subdir) update_subdir(host, subdir, own_changes);
}

}  // namespace rockpack::conda
