// The cache's entries for large zip members in their deflated form, so that a library is compressed only once
// across Pythons, GPUs and runs. base/cache.h describes the files.
#pragma once

#include "formats/cache_folder.h"

namespace rockpack {

struct CachedMember {
  struct Chunk {
    uint64_t offset = 0;
    uint32_t size = 0;
    uint32_t crc = 0;  // Of the deflated bytes.
    uint32_t plain_crc = 0;
    bool is_kept = true;
  };

  fs::path path;
  std::string sha256;
  uint32_t crc = 0;
  std::vector<Chunk> chunks;
  uint64_t packed_size = 0;

  // False if the chunk was not kept, or is gone or damaged.
  bool read_chunk(size_t index, std::string& out) const;
  // Reads the chunk that holds exactly `plain`, whose CRC is given, wherever it lies. False if there is none.
  bool read_chunk_of(std::string_view plain, uint32_t plain_crc, bool is_last, std::string& out) const;
  // Whether `deflated` has the size and CRC that were recorded for the chunk. If not, the entry is removed.
  bool confirm_chunk(size_t index, std::string_view deflated) const;
};

class MemberCache {
 public:
  explicit MemberCache(const WriteSettings& settings);

  // From any thread.
  CacheFolder::Key key_of(const Content& content) { return folder_.key_of(content); }
  std::optional<CachedMember> find(const CacheFolder::Key& key, bool counts_as_use = true) const;
  // The member with this file name that was stored most recently, whatever its content. From one release to
  // the next, a split library often differs only where it names its build, and a code file only in the
  // project's own kernels. So most of their chunks need not be deflated again.
  std::optional<CachedMember> find_earlier(const std::string& path, uint64_t size) const;

  // To store a member, add its chunks in order and then commit it. Only one member can be in progress.
  void add_chunk(std::string_view deflated, size_t plain_size, uint32_t plain_crc);
  void commit(const CacheFolder::Key& key, const std::string& path, uint32_t crc);

  void trim_if_grown() { folder_.trim_if_grown(); }

 private:
  CacheFolder folder_;
  std::string recipe_;
  std::optional<CacheFolder::Draft> draft_;
  std::string draft_table_;
};

}  // namespace rockpack
