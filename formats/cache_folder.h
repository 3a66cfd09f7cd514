// Names, writes and finds the entries of the cache, whose layout base/cache.h describes. A cache error never
// fails the build: whatever cannot be read is made again, and whatever cannot be written is left out.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_set>

#include "base/content.h"
#include "base/error.h"
#include "base/file.h"
#include "formats/write_settings.h"

namespace rockpack {

class CacheFolder {
 public:
  // Identifies some input, and so the entries that were made from it.
  struct Key {
    uint64_t size = 0;
    std::string fingerprint;  // Empty if the content has none.
    // Empty if the input was not hashed, because the cache has no entry for any input of this size.
    std::string sha256;
  };

  // An entry that is being written. Other builds see it only once it is committed.
  class Draft {
   public:
    explicit Draft(CacheFolder& cache) : cache_(cache), failed_(!cache.is_filled()) {}
    void append(std::string_view bytes);
    // Appends `facts` and the seal, and renames the draft to `path`. False if it could not be written.
    bool commit(const fs::path& path, const std::string& facts);

   private:
    CacheFolder& cache_;
    std::optional<OutputFile> file_;
    bool failed_;
  };

  explicit CacheFolder(const WriteSettings& settings);

  // Reads the content only if it must be hashed. It may be called from any thread.
  Key key_of(const Content& content);
  // Stores the key's SHA-256 under its fingerprint, so that the next build need not hash the content.
  void remember(const Key& key);
  // Where an entry is stored. `recipe` must name everything besides the input that its bytes depend on.
  fs::path path_of(const Key& key, const std::string& recipe, std::string_view extension) const;
  // Whether new entries are written. Under --dry-run the cache is only read.
  bool is_filled() const { return is_filled_; }
  bool is_used() const { return !root_.empty(); }

  // A note is a small text that is stored under a subject. `subject` must name everything that the text
  // depends on. With no cache folder, nothing is found and nothing is kept.
  std::optional<std::string> read_note(const std::string& subject) const;
  void write_note(const std::string& subject, const std::string& text);

  void trim_if_grown();

 private:
  fs::path source_path(const Key& key) const;
  fs::path note_path(const std::string& subject) const;
  bool holds_size(uint64_t size);

  fs::path root_;
  fs::path folder_;
  uint64_t limit_;
  bool is_filled_;
  std::once_flag listed_;
  std::unordered_set<uint64_t> sizes_;
  std::atomic<bool> grown_ = false;
};

// Reads the `size` bytes just before an entry's seal, which hold facts such as sizes and CRCs. None if the
// entry is missing or the seal does not match. With `counts_as_use`, the entry is marked as recently used, so
// that it is among the last to be trimmed.
std::optional<std::string> read_sealed_facts(const fs::path& path, uint64_t size, bool counts_as_use = true);

// A hex id that changes whenever these bytes do. It is made from the inode, size and timestamps of the files
// that the pieces come from, so those files need not be read. It is valid only on one machine, until that
// restarts. Empty if the timestamps cannot be trusted, or if it would take too much hashing.
std::string fingerprint_of(const Content& content);

// Returns the same bytes with a name attached. fingerprint_of then uses `identity` instead of reading them,
// so different bytes must never be given the same identity.
Content with_identity(Content content, std::string identity);

}  // namespace rockpack
