// One member of a zip as a Source. An archive can have very many members, so each holds only a few numbers.
// Buffers and inflate indexes are kept apart, for only the members that were read last.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "base/file.h"

namespace rockpack {

class InflateIndex;

class ZipSource : public Source, public std::enable_shared_from_this<ZipSource> {
 public:
  struct Place {
    uint64_t offset = 0;  // Of the data, after the local header.
    uint64_t packed_size = 0;
    uint64_t size = 0;
    uint32_t crc = 0;
    bool deflated = false;
    // The lengths of the name and the extra field, which lie just before the data. They let the name be read
    // again for a message, so that it need not be stored.
    uint16_t name_size = 0;
    uint16_t extra_size = 0;
  };

  // If `content` is exactly one whole zip member, returns that member. Otherwise null.
  static const ZipSource* whole(const Content& content);
  // An archive that stays open for as long as any of its members is in use.
  static std::shared_ptr<const Source> open_archive(const fs::path& path);

  ZipSource(std::shared_ptr<const Source> archive, Place place);

  uint64_t size() const override { return place_.size; }
  void read(uint64_t offset, std::span<char> out) const override;

  const Place& place() const { return place_; }
  // The bytes as they lie in the archive.
  Content packed() const;
  void expect_sha256(std::string_view digest) const;
  // Returns the raw SHA-256, and reads the member if that is not known yet. Throws if the CRC is wrong, or
  // the SHA-256 is not the expected one.
  std::string checked_sha256() const;

 private:
  std::string name() const;
  std::mutex& mutex() const;
  void require_crc(uint32_t crc) const;
  void note_sha256(std::string_view digest) const;
  std::optional<std::string> known_sha256() const;
  std::string_view load_whole() const;
  std::shared_ptr<InflateIndex> index() const;

  std::shared_ptr<const Source> archive_;
  Place place_;

  // This holds the expected digest until the member has been read, and the actual digest afterwards.
  mutable std::array<char, 32> sha256_{};
  mutable bool is_expected_ = false;
  mutable bool is_read_ = false;
  mutable bool is_unexpected_ = false;
};

}  // namespace rockpack
