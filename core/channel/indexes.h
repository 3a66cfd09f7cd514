// Updates the formats' indexes in a channel, and stores the alias keys at which some clients look for a file.
#pragma once

#include <set>

#include "core/channel/listing.h"
#include "core/model/rules.h"
#include "core/plugin/format.h"
#include "core/store/store.h"

namespace rockpack {

// S3 and CloudFront read a bare plus in a path as a space, and conda and pixi send it bare. So in a bucket, a
// file with a plus in its conda file name or in its GPU folder is also stored with a space there. These extra
// keys are its alias keys.
std::vector<std::string> alias_keys_of(const ListedFile& file, const Store& store, const Formats& formats);
void store_alias_keys(const ListedFile& file, const Store& store, const Formats& formats);

// If `key` is part of conda's sharded index, returns the key of that index's list of shards. Otherwise "".
std::string shard_list_of(const std::string& key);

// Collects changes to the indexes, so that each page is written once. Each format has its own indexes in each
// GPU folder.
class IndexChanges {
 public:
  void add(const ListedFile& file, const ArchiveInfo& archive, time_t published);
  void yank(const ListedFile& file, const ArchiveInfo& archive, time_t published, const std::string& reason);
  void remove(const ListedFile& file);

  // Writes the changes, and returns the keys of the pages that the formats asked for, changed or not. Conda's
  // sharded index is created only with `starts_shards`, but one that exists is always kept up to date.
  std::set<std::string> apply(const Store& store, const Formats& formats, bool starts_shards = false) const;

 private:
  std::map<std::pair<std::string, std::string>, std::vector<IndexChange>> changes_;
};

}  // namespace rockpack
