// A file's bytes as a list of pieces over untouched sources. Editing makes a new list and copies nothing,
// so a library of gigabytes is read once, by the pass that packs it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rockpack {

namespace fs = std::filesystem;

// Bytes that can be read at any offset, from any number of threads.
class Source {
 public:
  virtual ~Source() = default;
  virtual uint64_t size() const = 0;
  // Fills all of `out`, or throws. The caller keeps within size().
  virtual void read(uint64_t offset, std::span<char> out) const = 0;
};

// A file on disk. Reading throws if its size or mtime has changed since the source was made. The source holds
// no descriptor of its own, since a package can have more files than a process can open.
class FileSource : public Source {
 public:
  explicit FileSource(fs::path path);
  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<char> out) const override;
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  uint64_t size_ = 0;
  int64_t modified_ns_ = 0;
};

// An immutable view of bytes, cheap to copy and to slice. It keeps its sources alive.
class Content {
 public:
  struct Piece {
    std::shared_ptr<const Source> source;  // Null for zeros.
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  static Content of_source(std::shared_ptr<const Source> source);
  static Content of_file(const fs::path& path);
  static Content of_bytes(std::string bytes);
  static Content of_zeros(uint64_t size);

  uint64_t size() const;
  std::vector<Piece> pieces() const;

  void append(const Content& more);
  // These throw if the range reaches past the end.
  Content slice(uint64_t offset, uint64_t size) const;
  Content overwritten(uint64_t offset, const Content& bytes) const;
  void read(uint64_t offset, std::span<char> out) const;
  std::string read(uint64_t offset, uint64_t size) const;

  // Everything at once: for metadata and other small files only.
  std::string text() const { return read(0, size()); }
  bool starts_with(std::string_view magic) const;
  bool contains(std::string_view text) const;
  // Streams everything, in order and in bounded memory.
  void for_each_block(const std::function<void(std::string_view)>& consume) const;

 private:
  struct PlacedPiece {
    Piece piece;
    uint64_t end = 0;  // The offset in the Content at which this piece ends.
  };

  void append(Piece piece);
  template <class Visit>
  void visit_range(uint64_t offset, uint64_t size, Visit visit) const;

  // Only one of these two is in use. Most files are exactly one whole source, and `whole_` spares them the
  // allocation of a list.
  std::shared_ptr<const Source> whole_;
  std::vector<PlacedPiece> list_;
};

}  // namespace rockpack
