// Deflated members, kept from one build to the next. A cache error never fails the build:
// whatever cannot be read is compressed again, and whatever cannot be written is left out.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_set>

#include "base/file.h"
#include "formats/write_settings.h"

namespace rockpack {

struct CachedMember {
  struct Chunk {
    uint64_t offset = 0;
    uint32_t size = 0;
    uint32_t crc = 0;  // Of the deflated bytes.
  };

  fs::path path;
  std::string sha256;
  uint32_t crc = 0;
  std::vector<Chunk> chunks;

  uint64_t packed_size() const { return chunks.empty() ? 0 : chunks.back().offset + chunks.back().size; }
  // False if the chunk is gone or damaged. The entry is then removed.
  bool read_chunk(size_t index, std::string& out) const;
};

class MemberCache {
 public:
  struct Lookup {
    std::optional<CachedMember> hit;
    std::string fingerprint;  // Empty if the content has none.
  };

  explicit MemberCache(const WriteSettings& settings);

  // From any thread.
  Lookup find(const Content& content);

  // One member at a time: its chunks in order, and then the member's totals.
  void add_chunk(std::string_view deflated);
  void commit(const std::string& fingerprint, uint64_t size, const std::string& sha256, uint32_t crc);

  void trim_if_grown();

 private:
  fs::path member_path(uint64_t size, const std::string& sha256) const;
  std::optional<CachedMember> load(uint64_t size, const std::string& sha256) const;
  bool holds_size(uint64_t size);
  void remember(const std::string& fingerprint, const std::string& sha256);

  fs::path root_;
  fs::path folder_;
  uint64_t limit_;
  std::string settings_;
  std::once_flag listed_;
  std::unordered_set<uint64_t> sizes_;
  std::atomic<bool> grown_ = false;

  std::optional<OutputFile> draft_;
  std::string draft_table_;
  bool draft_failed_ = false;
};

}  // namespace rockpack
