#include "base/content.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/interrupt.h"

namespace rockpack {
namespace {

constexpr uint64_t block_size = uint64_t{1} << 20;

int64_t modified_ns(const struct stat& status) {
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

void require_within(uint64_t offset, uint64_t size, uint64_t total) {
  if (offset > total || size > total - offset)
    throw Error(fmt::format("{} bytes at offset {} reach past the end, at {}", size, offset, total));
}

class BytesSource : public Source {
 public:
  explicit BytesSource(std::string bytes) : bytes_(std::move(bytes)) {}
  uint64_t size() const override { return bytes_.size(); }
  void read(uint64_t offset, std::span<char> out) const override {
    bytes_.copy(out.data(), out.size(), offset);
  }

 private:
  std::string bytes_;
};

}  // namespace

FileSource::FileSource(fs::path path) : path_(std::move(path)) {
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0) throw_system_error("cannot read " + path_.string());
  if (!S_ISREG(status.st_mode)) throw Error(path_.string() + " is not a regular file");
  size_ = status.st_size;
  modified_ns_ = modified_ns(status);
}

void FileSource::read(uint64_t offset, std::span<char> out) const {
  // Tables are read in thousands of small pieces, and opening the file costs more than reading a piece. So
  // each thread keeps open the last file that it read. The descriptor is reused only if that file has not
  // been deleted, and still has the size and mtime that this source saw.
  thread_local std::optional<File> file;
  thread_local const FileSource* reader = nullptr;
  struct stat status{};
  const bool is_open = std::exchange(reader, this) == this && file &&
                       file->path().native() == path_.native() && fstat(file->descriptor(), &status) == 0 &&
                       status.st_nlink > 0 && modified_ns(status) == modified_ns_ &&
                       static_cast<uint64_t>(status.st_size) == size_;
  if (!is_open && fstat(file.emplace(path_, O_RDONLY).descriptor(), &status) != 0)
    throw_system_error("cannot read " + path_.string());
  if (static_cast<uint64_t>(status.st_size) != size_ || modified_ns(status) != modified_ns_)
    throw Error(path_.string() + " changed while it was being read");
  file->read_at(offset, out);
}

Content Content::of_source(std::shared_ptr<const Source> source) {
  Content content;
  if (source->size() > 0) content.whole_ = std::move(source);
  return content;
}

Content Content::of_file(const fs::path& path) { return of_source(std::make_shared<FileSource>(path)); }

Content Content::of_bytes(std::string bytes) {
  return of_source(std::make_shared<BytesSource>(std::move(bytes)));
}

Content Content::of_zeros(uint64_t size) {
  Content content;
  content.append(Piece{nullptr, 0, size});
  return content;
}

uint64_t Content::size() const {
  if (whole_) return whole_->size();
  return list_.empty() ? 0 : list_.back().end;
}

std::vector<Content::Piece> Content::pieces() const {
  std::vector<Piece> all;
  if (whole_) all.push_back({whole_, 0, whole_->size()});
  for (const PlacedPiece& placed : list_) all.push_back(placed.piece);
  return all;
}

void Content::append(Piece piece) {
  if (piece.size == 0) return;
  if (whole_) {
    list_.push_back({pieces().front(), size()});
    whole_ = nullptr;
  }
  // A piece that continues the last one is merged into it, which keeps the list short.
  if (!list_.empty()) {
    auto& [last, end] = list_.back();
    if (last.source == piece.source && (!piece.source || last.offset + last.size == piece.offset)) {
      last.size += piece.size;
      end += piece.size;
      return;
    }
  }
  const uint64_t end = size() + piece.size;
  list_.push_back({std::move(piece), end});
}

void Content::append(const Content& more) {
  for (Piece& piece : more.pieces()) append(std::move(piece));
}

// Calls `visit(source, offset in the source, length)` for the part of each piece that lies in the range.
template <class Visit>
void Content::visit_range(uint64_t offset, uint64_t size, Visit visit) const {
  require_within(offset, size, this->size());
  if (whole_ && size > 0) return visit(whole_, offset, size);
  for (auto placed = std::ranges::upper_bound(list_, offset, {}, &PlacedPiece::end); size > 0; ++placed) {
    const Piece& piece = placed->piece;
    const uint64_t left_in_piece = placed->end - offset;
    const uint64_t taken = std::min(size, left_in_piece);
    visit(piece.source, piece.offset + piece.size - left_in_piece, taken);
    offset += taken;
    size -= taken;
  }
}

Content Content::slice(uint64_t offset, uint64_t size) const {
  Content part;
  visit_range(offset, size, [&](const auto& source, uint64_t start, uint64_t length) {
    part.append(Piece{source, start, length});
  });
  return part;
}

Content Content::overwritten(uint64_t offset, const Content& bytes) const {
  require_within(offset, bytes.size(), size());
  const uint64_t end = offset + bytes.size();
  Content result = slice(0, offset);
  result.append(bytes);
  result.append(slice(end, size() - end));
  return result;
}

void Content::read(uint64_t offset, std::span<char> out) const {
  throw_if_interrupted();
  visit_range(offset, out.size(), [&](const auto& source, uint64_t start, uint64_t length) {
    if (source) {
      source->read(start, out.first(length));
    } else {
      std::ranges::fill(out.first(length), '\0');
    }
    out = out.subspan(length);
  });
}

std::string Content::read(uint64_t offset, uint64_t size) const {
  require_within(offset, size, this->size());
  std::string bytes(size, '\0');
  read(offset, bytes);
  return bytes;
}

bool Content::starts_with(std::string_view magic) const {
  return size() >= magic.size() && read(0, magic.size()) == magic;
}

bool Content::contains(std::string_view text) const {
  // Blocks overlap, so that the text is found where it crosses from one to the next.
  for (uint64_t offset = 0; offset < size(); offset += block_size) {
    const std::string block = read(offset, std::min(block_size + text.size(), size() - offset));
    if (memmem(block.data(), block.size(), text.data(), text.size()) != nullptr) return true;
  }
  return false;
}

void Content::for_each_block(const std::function<void(std::string_view)>& consume) const {
  std::string block;
  for (uint64_t offset = 0; offset < size(); offset += block.size()) {
    block.resize(std::min(block_size, size() - offset));
    read(offset, block);
    consume(block);
  }
}

}  // namespace rockpack
