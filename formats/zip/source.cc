#include "formats/zip/source.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>
#include <list>

#include "base/error.h"
#include "base/parallel.h"
#include "formats/zip/deflate.h"
#include "formats/zip/inflate_index.h"

namespace rockpack {
namespace {

// A member up to this size is inflated whole, and needs no index.
constexpr uint64_t most_loaded_whole = uint64_t{2} << 20;

class OpenArchive : public Source {
 public:
  explicit OpenArchive(const fs::path& path) : size_(FileSource(path).size()), file_(path, O_RDONLY) {}
  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<char> out) const override { file_.read_at(offset, out); }
  const fs::path& path() const { return file_.path(); }

 private:
  uint64_t size_;
  File file_;
};

bool is_same(const std::weak_ptr<const ZipSource>& a, const std::weak_ptr<const ZipSource>& b) {
  return !a.owner_before(b) && !b.owner_before(a);
}

}  // namespace

const ZipSource* ZipSource::whole(const Content& content) {
  if (content.pieces().size() != 1) return nullptr;
  const auto* source = dynamic_cast<const ZipSource*>(content.pieces().front().source.get());
  return source != nullptr && source->size() == content.size() ? source : nullptr;
}

std::shared_ptr<const Source> ZipSource::open_archive(const fs::path& path) {
  return std::make_shared<OpenArchive>(path);
}

ZipSource::ZipSource(std::shared_ptr<const Source> archive, Place place)
    : archive_(std::move(archive)), place_(place) {}

std::string ZipSource::name() const {
  const uint64_t start = place_.offset - place_.extra_size - place_.name_size;
  return fmt::format("{} in {}", Content::of_source(archive_).read(start, place_.name_size),
                     dynamic_cast<const OpenArchive&>(*archive_).path().string());
}

// A mutex for each member would take too much memory, so members share a few. Each is held only briefly.
std::mutex& ZipSource::mutex() const {
  static std::array<std::mutex, 61> mutexes;
  return mutexes[place_.offset % mutexes.size()];
}

Content ZipSource::packed() const {
  return Content::of_source(archive_).slice(place_.offset, place_.packed_size);
}

void ZipSource::require_crc(uint32_t crc) const {
  if (crc != place_.crc) throw Error(name() + " is corrupt: its CRC is wrong");
}

void ZipSource::note_sha256(std::string_view digest) const {
  const std::lock_guard lock(mutex());
  is_unexpected_ |= is_expected_ && !std::ranges::equal(digest, sha256_);
  digest.copy(sha256_.data(), sha256_.size());
  is_read_ = true;
}

std::optional<std::string> ZipSource::known_sha256() const {
  const std::lock_guard lock(mutex());
  if (!is_read_) return std::nullopt;
  return std::string(sha256_.begin(), sha256_.end());
}

void ZipSource::expect_sha256(std::string_view digest) const {
  const std::lock_guard lock(mutex());
  is_expected_ = true;
  is_unexpected_ = is_read_ ? !std::ranges::equal(digest, sha256_) : digest.size() != sha256_.size();
  if (!is_read_) digest.copy(sha256_.data(), sha256_.size());
}

// Each thread keeps the last member that it loaded, because a parser reads one file many times over.
std::string_view ZipSource::load_whole() const {
  thread_local std::weak_ptr<const ZipSource> loaded;
  thread_local std::string bytes;
  if (is_same(loaded, weak_from_this())) return bytes;
  loaded.reset();
  bytes.resize(place_.size);
  if (!place_.deflated) {
    archive_->read(place_.offset, bytes);
  } else if (!inflate_whole(packed().text(), bytes)) {
    throw Error(name() + " is corrupt: its data cannot be inflated");
  }
  require_crc(libdeflate_crc32(0, bytes.data(), bytes.size()));
  if (!known_sha256()) note_sha256(sha256(bytes));
  loaded = weak_from_this();
  return bytes;
}

// Only the members read last keep an index, so that memory does not grow with the archive.
std::shared_ptr<InflateIndex> ZipSource::index() const {
  using Entry = std::pair<std::weak_ptr<const ZipSource>, std::shared_ptr<InflateIndex>>;
  static std::mutex recent_mutex;
  static std::list<Entry> recent;
  const std::lock_guard lock(recent_mutex);
  recent.remove_if([](const Entry& entry) { return entry.first.expired(); });
  const auto found = std::ranges::find_if(
      recent, [&](const Entry& entry) { return is_same(entry.first, weak_from_this()); });
  if (found != recent.end()) {
    recent.splice(recent.begin(), recent, found);
  } else {
    const auto on_end = [this](uint32_t crc, const std::string& digest) {
      require_crc(crc);
      note_sha256(digest);
    };
    recent.emplace_front(weak_from_this(), std::make_shared<InflateIndex>(packed(), size(), name(), on_end));
    if (recent.size() > job_count() + 6) recent.pop_back();
  }
  return recent.front().second;
}

void ZipSource::read(uint64_t offset, std::span<char> out) const {
  if (std::max(place_.size, place_.packed_size) <= most_loaded_whole) {
    load_whole().copy(out.data(), out.size(), offset);
  } else if (place_.deflated) {
    index()->read(offset, out);
  } else {
    archive_->read(place_.offset + offset, out);
  }
}

std::string ZipSource::checked_sha256() const {
  if (!known_sha256() && (place_.deflated || place_.size <= most_loaded_whole)) {
    // Reading the last byte inflates the whole member, which computes its CRC and SHA-256.
    char last = 0;
    read(place_.size - 1, {&last, 1});
  } else if (!known_sha256()) {
    Hasher hasher;
    uint32_t crc = 0;
    packed().for_each_block([&](std::string_view block) {
      hasher.update(block);
      crc = libdeflate_crc32(crc, block.data(), block.size());
    });
    require_crc(crc);
    note_sha256(hasher.finish());
  }
  std::string digest = known_sha256().value();
  if (const std::lock_guard lock(mutex()); is_unexpected_)
    throw Error(Diagnostic{.message = name() + " does not have the SHA-256 that RECORD gives it",
                           .help = "the file was changed after the wheel was built; build the wheel again"});
  return digest;
}

}  // namespace rockpack
