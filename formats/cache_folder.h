// What every kind of cache entry shares: its name, its seal, and how it is found. A cache error never fails
// the build: whatever cannot be read is made again, and whatever cannot be written is left out.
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
  // What the entries that are made of some content are found by.
  struct Key {
    uint64_t size = 0;
    std::string fingerprint;  // Empty if the content has none.
    std::string sha256;       // Empty if the cache has nothing that is made of content of this size.
  };

  // An entry while it is written. It appears only when it is committed.
  class Draft {
   public:
    explicit Draft(CacheFolder& cache) : cache_(cache), failed_(!cache.is_filled()) {}
    void append(std::string_view bytes);
    // Ends it with `facts` and the seal. False if it could not be written.
    bool commit(const fs::path& path, const std::string& facts);

   private:
    CacheFolder& cache_;
    std::optional<OutputFile> file_;
    bool failed_;
  };

  explicit CacheFolder(const WriteSettings& settings);

  // From any thread.
  Key key_of(const Content& content);
  // Lets the fingerprint lead to the SHA-256 next time.
  void remember(const Key& key);
  // `recipe` has all else that the entry's bytes depend on.
  fs::path path_of(const Key& key, const std::string& recipe, std::string_view extension) const;
  bool is_filled() const { return is_filled_; }
  bool is_used() const { return !root_.empty(); }

  // `subject` has all that the note depends on. With no cache folder, none is found and none is kept.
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

// The last `size` bytes before an entry's seal. None if it is missing or they are not what was sealed.
// Entries that were used last are the last to be dropped.
std::optional<std::string> read_sealed_facts(const fs::path& path, uint64_t size, bool counts_as_use = true);

// A hex id that is unique to these bytes, computed without reading the files that they come from. It is valid
// on one machine until it restarts. Empty if the files' timestamps cannot be trusted.
std::string fingerprint_of(const Content& content);

// The same bytes, which a fingerprint then knows by `identity` instead of reading them.
Content with_identity(Content content, std::string identity);

}  // namespace rockpack
