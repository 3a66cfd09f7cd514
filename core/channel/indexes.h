// The formats' indexes in a channel, and the keys at which their readers look for a file.
#pragma once

#include <set>

#include "core/channel/listing.h"
#include "core/model/rules.h"
#include "core/plugin/format.h"
#include "core/store/store.h"

namespace rockpack {

// A server that reads a plus as a space needs a copy of the file at these too, for clients that send it bare.
std::vector<std::string> alias_keys_of(const ListedFile& file, const Store& store, const Formats& formats);
void store_alias_keys(const ListedFile& file, const Store& store, const Formats& formats);

// For a page of conda's sharded index, the key of its list of shards. Otherwise "".
std::string shard_list_of(const std::string& key);

// Each GPU folder has indexes of its own.
class IndexChanges {
 public:
  void add(const ListedFile& file, const ArchiveInfo& archive, time_t published);
  void yank(const ListedFile& file, const ArchiveInfo& archive, time_t published, const std::string& reason);
  void remove(const ListedFile& file);

  // Returns the keys of the pages that the formats asked for, changed or not. A sharded index that is there
  // is always kept up to date.
  std::set<std::string> apply(const Store& store, const Formats& formats, bool starts_shards = false) const;

 private:
  std::map<std::pair<std::string, std::string>, std::vector<IndexChange>> changes_;
};

}  // namespace rockpack
