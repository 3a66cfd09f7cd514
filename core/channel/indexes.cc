#include "core/channel/indexes.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rockpack {
namespace {

std::set<std::string> spellings_of(const std::string& path, const Store& store) {
  return {path, store.is_bucket() ? replace_all(path, "+", " ") : path};
}

}  // namespace

std::vector<std::string> alias_keys_of(const ListedFile& file, const Store& store, const Formats& formats) {
  // Conda's clients build a file's address from its name, so they send a plus in the name bare. Other clients
  // follow the index's URL, in which it is percent-encoded.
  const Format* format = formats.find(file.format);
  const bool is_conda = format != nullptr && format->info().dependencies == DependencyKind::conda;
  std::vector<std::string> aliass;
  for (const fs::path folder : spellings_of(file.gpu_folder(), store)) {
    for (const std::string& name :
         is_conda ? spellings_of(file.channel_file(), store) : std::set{file.channel_file()})
      if (std::string key = folder / name; key != file.path) aliass.push_back(std::move(key));
  }
  return aliass;
}

void store_alias_keys(const ListedFile& file, const Store& store, const Formats& formats) {
  for (const std::string& alias : alias_keys_of(file, store, formats))
    if (!store.digest_of(alias)) store.copy(alias, store, {file.path, file.sha256, file.size});
}

std::string shard_list_of(const std::string& key) {
  constexpr const char* name = "repodata_shards.msgpack.zst";
  if (matches_glob("*/shards/*.msgpack.zst", key)) return fs::path(key).parent_path().parent_path() / name;
  return fs::path(key).filename() == name ? key : "";
}

void IndexChanges::add(const ListedFile& file, const ArchiveInfo& archive, time_t published) {
  changes_[{file.gpu_folder(), file.format}].push_back(
      {.channel_file = file.channel_file(), .archive = archive, .time = published});
}

void IndexChanges::yank(const ListedFile& file, const ArchiveInfo& archive, time_t published,
                        const std::string& reason) {
  changes_[{file.gpu_folder(), file.format}].push_back(
      {IndexChange::Kind::yank, file.channel_file(), archive, reason, published});
}

// Even a removal has a time, because that is how a format tells a channel from a dist.
void IndexChanges::remove(const ListedFile& file) {
  changes_[{file.gpu_folder(), file.format}].push_back(
      {.kind = IndexChange::Kind::remove, .channel_file = file.channel_file(), .time = std::time(nullptr)});
}

std::set<std::string> IndexChanges::apply(const Store& store, const Formats& formats,
                                          bool starts_shards) const {
  std::map<std::string, bool> has_shards;
  const auto wants_shards = [&](const std::string& list) {
    if (!has_shards.contains(list)) has_shards[list] = starts_shards || store.read(list);
    return has_shards[list];
  };
  std::set<std::string> keys;
  for (const auto& [place, changes] : changes_) {
    const Format& format = formats.named(place.second);
    if (!format.info().can_index) continue;
    for (const fs::path gpu_folder : spellings_of(place.first, store)) {
      format.index(changes, [&](const IndexPage& page) {
        const std::string key = gpu_folder / page.key;
        if (!is_contained_path(key))
          throw Error(fmt::format("the index page {} would lie outside the channel", key));
        if (const std::string list = shard_list_of(key); !list.empty() && !wants_shards(list)) return;
        store.update({key, page.content_type, page.merge});
        keys.insert(key);
      });
    }
  }
  return keys;
}

}  // namespace rockpack
