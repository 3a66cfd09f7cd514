// Implements fingerprint_of (see cache_folder.h). It relies on the ctime. A file's size and mtime can be set
// back after a change, but its ctime cannot: the kernel updates it on every write, and on every attempt to
// hide one.
#include <fmt/core.h>
#include <sys/stat.h>

#include <ctime>

#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "formats/cache_folder.h"
#include "formats/zip/source.h"

namespace rockpack {
namespace {

// Pieces that have no identity of their own must be hashed. Past this many bytes of them, a fingerprint saves
// no time.
constexpr uint64_t most_hashed_bytes = uint64_t{16} << 20;

struct IdentifiedSource : Source {
  IdentifiedSource(Content bytes, std::string name) : content(std::move(bytes)), identity(std::move(name)) {}
  uint64_t size() const override { return content.size(); }
  void read(uint64_t offset, std::span<char> out) const override { content.read(offset, out); }

  Content content;
  std::string identity;
};

std::string identify_file(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "";
  // A file that has only just changed could change again within the same clock tick, and keep its ctime. A
  // file system without nanoseconds (squashfs, FAT) keeps no true ctime. Neither can be trusted.
  if (status.st_ctim.tv_sec + 1 >= std::time(nullptr) || status.st_ctim.tv_nsec == 0) return "";
  return fmt::format("file {} {} {} {}.{} {}.{}", status.st_dev, status.st_ino, status.st_size,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace

Content with_identity(Content content, std::string identity) {
  return Content::of_source(std::make_shared<IdentifiedSource>(std::move(content), std::move(identity)));
}

std::string fingerprint_of(const Content& content) {
  // Device and inode numbers identify a file only on one machine, and only until it restarts.
  static const std::string boot = [] {
    std::string id;
    succeeds([&] { id = read_file("/proc/sys/kernel/random/boot_id"); });
    return id;
  }();
  if (boot.empty()) return "";
  Hasher hasher;
  hasher.update(boot);

  uint64_t hashed_bytes = 0;
  for (const auto& [source, offset, size] : content.pieces()) {
    std::string identity = "zeros";
    if (const auto* file = dynamic_cast<const FileSource*>(source.get())) {
      identity = is_of_temporary_file(*file) ? "" : identify_file(file->path());
    } else if (const auto* member = dynamic_cast<const ZipSource*>(source.get())) {
      identity = "member " + to_hex(member->checked_sha256());
    } else if (const auto* made = dynamic_cast<const IdentifiedSource*>(source.get())) {
      identity = "made " + made->identity;
    } else if (source) {
      hashed_bytes += size;
      if (hashed_bytes > most_hashed_bytes) return "";
      identity = "bytes " + to_hex(sha256(Content::of_source(source).slice(offset, size)));
    }
    if (identity.empty()) return "";
    hasher.update(fmt::format("{} {} {}\n", identity, offset, size));
  }
  return to_hex(hasher.finish());
}

}  // namespace rockpack
