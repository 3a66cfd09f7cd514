// A zip is read from its end: the end record points at the central directory, which lists the members.
// Sizes and CRCs are taken from there, so it does not matter whether a member has a data descriptor.
#include "formats/zip/reader.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "base/little_endian.h"
#include "base/path_table.h"
#include "base/text.h"
#include "formats/archive_limits.h"
#include "formats/unicode.h"
#include "formats/zip/format.h"
#include "formats/zip/source.h"

namespace rockpack {
namespace {

struct Directory {
  uint64_t entries = 0;
  uint64_t size = 0;
  uint64_t offset = 0;
  bool is_last = true;  // Whether the archive ends with its end record and comment.
};

struct CentralEntry {
  std::string path;
  ZipSource::Place place;
  uint64_t header_offset = 0;
  mode_t mode = 0;
};

bool has_descriptor(std::string_view header) {
  return (little_endian_at(header, 6, 2) & zip::flag_descriptor) != 0;
}

// Whether a member's local header states the same method, CRC and sizes as the central directory.
bool agrees(std::string_view header, const ZipSource::Place& place) {
  const auto has_size = [&](size_t field, uint64_t size) {
    return little_endian_at(header, field, 4) == size || little_endian_at(header, field, 4) == zip::full32;
  };
  if (little_endian_at(header, 8, 2) != (place.deflated ? zip::method_deflate : zip::method_stored))
    return false;
  return has_descriptor(header) || (little_endian_at(header, 14, 4) == place.crc &&
                                    has_size(18, place.packed_size) && has_size(22, place.size));
}

// Whether the next record begins at `next` with no stray bytes before it. Only a data descriptor may come
// between. That has an optional signature, a CRC, and two sizes of four or eight bytes each.
bool is_followed_at(const CentralEntry& entry, std::string_view header, uint64_t next) {
  const uint64_t gap = next - entry.place.offset - entry.place.packed_size;
  return has_descriptor(header) ? gap >= 12 && gap <= 24 && gap % 4 == 0 : gap == 0;
}

class ZipReader {
 public:
  explicit ZipReader(const fs::path& path)
      : name_(path.string()), source_(ZipSource::open_archive(path)), archive_(Content::of_source(source_)) {}

  std::vector<ZipMember> read_members() {
    const Directory directory = open_directory();
    std::vector<ZipMember> members;
    members.reserve(std::min(directory.entries, directory.size / zip::central_size));
    std::vector<std::pair<uint64_t, uint64_t>> extents = {{directory.offset, archive_.size()}};
    // Some writers let a count past 65,535 wrap around, so the directory's size says where it ends.
    while (position_ < directory_end_) {
      CentralEntry entry = read_central_entry();
      if (entry.path.ends_with('/')) continue;
      locate_data(entry);
      extents.emplace_back(entry.header_offset, entry.place.offset + entry.place.packed_size);
      members.push_back({.path = entry.path,
                         .content = Content::of_source(std::make_shared<ZipSource>(source_, entry.place)),
                         .executable = (entry.mode & 0111) != 0 && !S_ISLNK(entry.mode),
                         .symlink = S_ISLNK(entry.mode)});
    }
    require_no_overlap(extents);
    require_safe_paths(members);
    return members;
  }

  // uv unpacks a download from the front, as it arrives, and refuses it unless the directory then agrees.
  std::vector<std::string> find_faults() {
    const Directory directory = open_directory();
    std::vector<CentralEntry> entries;
    while (position_ < directory_end_) locate_data(entries.emplace_back(read_central_entry()));
    std::ranges::sort(entries, {}, &CentralEntry::header_offset);

    std::vector<std::string> faults;
    const auto refused = [&](const std::string& fault) { faults.push_back(fault + ", which uv refuses"); };
    if (!entries.empty() && entries.front().header_offset > 0) refused("bytes come before the first member");
    for (size_t i = 0; i < entries.size(); ++i) {
      const CentralEntry& entry = entries[i];
      const std::string header = archive_.read(entry.header_offset, zip::local_size);
      const uint64_t next = i + 1 < entries.size() ? entries[i + 1].header_offset : directory.offset;
      if (!is_followed_at(entry, header, next))
        refused(fmt::format("bytes that the directory does not list follow {}", entry.path));
      if (!agrees(header, entry.place))
        refused(fmt::format("the header of {} disagrees with the directory", entry.path));
      // Folders are not among the members, whose names the wheel format checks.
      if (const std::string fault = entry.path.ends_with('/') ? why_unprintable(entry.path) : "";
          !fault.empty())
        refused(fault);
      if (S_ISLNK(entry.mode))
        faults.push_back(entry.path + " is a symlink, which pip and uv install as a file of text");
    }
    if (entries.size() != directory.entries)
      refused(fmt::format("the archive has {} members and claims {}", entries.size(), directory.entries));
    if (!directory.is_last) refused("bytes follow the end of the archive");
    return faults;
  }

 private:
  Directory open_directory() {
    const Directory directory = find_directory();
    require_few_entries(name_, directory.entries);
    position_ = directory.offset;
    directory_end_ = directory.offset + directory.size;
    return directory;
  }

  [[noreturn]] void fail(const std::string& reason) const {
    throw Error(fmt::format("{} is corrupt: {}", name_, reason));
  }

  bool holds(uint64_t offset, uint64_t size) const {
    return offset <= archive_.size() && size <= archive_.size() - offset;
  }

  std::string read_record(uint64_t offset, uint64_t size, std::string_view signature,
                          const std::string& what) const {
    std::string record = holds(offset, size) ? archive_.read(offset, size) : "";
    if (!record.starts_with(signature)) fail(what + " is missing");
    return record;
  }

  Directory find_directory() const {
    const uint64_t tail_offset = archive_.size() - std::min(archive_.size(), zip::end_size + zip::full16);
    const std::string tail = archive_.read(tail_offset, archive_.size() - tail_offset);
    const size_t end = tail.size() < zip::end_size
                           ? std::string::npos
                           : tail.rfind(zip::end_signature, tail.size() - zip::end_size);
    if (end == std::string::npos) throw Error(name_ + " is not a zip archive, or is corrupt or cut short");
    Directory directory{little_endian_at(tail, end + 10, 2), little_endian_at(tail, end + 12, 4),
                        little_endian_at(tail, end + 16, 4)};

    if (tail_offset + end >= zip::locator_size) {
      const std::string locator = archive_.read(tail_offset + end - zip::locator_size, zip::locator_size);
      if (locator.starts_with(zip::locator_signature)) {
        const std::string end64 = read_record(little_endian_at(locator, 8, 8), zip::end64_size,
                                              zip::end64_signature, "its Zip64 end record");
        directory = {little_endian_at(end64, 32, 8), little_endian_at(end64, 40, 8),
                     little_endian_at(end64, 48, 8)};
      }
    }
    // Padding with NULs is harmless.
    directory.is_last =
        tail.find_first_not_of('\0', end + zip::end_size + little_endian_at(tail, end + 20, 2)) ==
        std::string::npos;
    if (!holds(directory.offset, directory.size)) fail("its directory lies past its end");
    if (directory.entries > directory.size / zip::central_size && directory.entries <= most_archive_entries)
      fail("its directory is too short for its entries");
    return directory;
  }

  // The directory is read through a window, since its stated size could exhaust memory.
  std::string take(uint64_t size) {
    if (size > directory_end_ - position_) fail("its directory ends inside an entry");
    if (position_ + size > window_offset_ + window_.size()) {
      window_offset_ = position_;
      window_ = archive_.read(position_, std::min(directory_end_ - position_, uint64_t{1} << 18));
    }
    position_ += size;
    return window_.substr(position_ - size - window_offset_, size);
  }

  CentralEntry read_central_entry() {
    const std::string record = take(zip::central_size);
    if (!record.starts_with(zip::central_signature)) fail("an entry of its directory is damaged");
    CentralEntry entry{.path = take(little_endian_at(record, 28, 2)),
                       .place = {.packed_size = little_endian_at(record, 20, 4),
                                 .size = little_endian_at(record, 24, 4),
                                 .crc = static_cast<uint32_t>(little_endian_at(record, 16, 4))},
                       .header_offset = little_endian_at(record, 42, 4)};
    read_zip64_extra(take(little_endian_at(record, 30, 2)), entry);
    take(little_endian_at(record, 32, 2));
    if (little_endian_at(record, 5, 1) == zip::made_on_unix) entry.mode = little_endian_at(record, 40, 2);

    if ((little_endian_at(record, 8, 2) & 1) != 0)
      throw Error(fmt::format("{} in {} is encrypted", entry.path, name_));
    const uint64_t method = little_endian_at(record, 10, 2);
    if (method != zip::method_stored && method != zip::method_deflate)
      throw Error(
          fmt::format("{} in {} is compressed with method {}; a package may only use stored or deflate",
                      entry.path, name_, method));
    entry.place.deflated = method == zip::method_deflate;
    tally_.add(entry.path, entry.place.size);
    // A symlink's content is its target, which is read whole.
    if (S_ISLNK(entry.mode) && entry.place.size >= PATH_MAX)
      fail("no path is as long as the target of " + entry.path);
    return entry;
  }

  void read_zip64_extra(std::string_view extras, CentralEntry& entry) const {
    while (extras.size() >= 4) {
      std::string_view extra = extras.substr(4, little_endian_at(extras, 2, 2));
      const bool is_zip64 = little_endian_at(extras, 0, 2) == zip::zip64_extra_id;
      extras.remove_prefix(4 + extra.size());
      if (!is_zip64) continue;
      for (uint64_t* field : {&entry.place.size, &entry.place.packed_size, &entry.header_offset}) {
        if (*field != zip::full32) continue;
        if (extra.size() < 8) fail(fmt::format("the Zip64 sizes of {} are cut short", entry.path));
        *field = little_endian_at(extra, 0, 8);
        extra.remove_prefix(8);
      }
    }
  }

  void locate_data(CentralEntry& entry) const {
    const std::string header = read_record(entry.header_offset, zip::local_size + entry.path.size(),
                                           zip::local_signature, "the header of " + entry.path);
    if (little_endian_at(header, 26, 2) != entry.path.size() || !header.ends_with(entry.path))
      fail(fmt::format("{} has another name in its own header", entry.path));
    ZipSource::Place& place = entry.place;
    place.name_size = entry.path.size();
    place.extra_size = little_endian_at(header, 28, 2);
    place.offset = entry.header_offset + header.size() + place.extra_size;
    if (!holds(place.offset, place.packed_size)) fail(fmt::format("{} lies past its end", entry.path));
    // Deflate cannot shrink anything more than 1,032 times.
    const bool sizes_agree =
        place.deflated ? place.size / 1032 <= place.packed_size : place.size == place.packed_size;
    if (!sizes_agree || (place.size == 0 && place.crc != 0))
      fail(fmt::format("the sizes of {} are wrong", entry.path));
  }

  // Zip bombs use overlapping members to unpack to a huge size.
  void require_no_overlap(std::vector<std::pair<uint64_t, uint64_t>>& extents) const {
    std::ranges::sort(extents);
    for (size_t i = 1; i < extents.size(); ++i)
      if (extents[i].first < extents[i - 1].second) fail("its members overlap");
  }

  void require_safe_paths(const std::vector<ZipMember>& members) const {
    PathTable<bool> seen(members.size());
    for (const ZipMember& member : members) {
      if (member.path.empty() || member.path.find('\0') != std::string::npos ||
          !is_contained_path(member.path))
        throw Error(fmt::format("the path '{}' in {} escapes the archive's folder", member.path, name_));
      if (seen.add(member.path, true)) throw Error(fmt::format("{} holds {} twice", name_, member.path));
    }
  }

  std::string name_;
  ArchiveTally tally_{name_};
  std::shared_ptr<const Source> source_;
  Content archive_;
  uint64_t position_ = 0;
  uint64_t directory_end_ = 0;
  std::string window_;
  uint64_t window_offset_ = 0;
};

}  // namespace

std::vector<ZipMember> read_zip(const fs::path& archive) { return ZipReader(archive).read_members(); }

std::vector<std::string> find_installer_faults(const fs::path& archive) {
  return ZipReader(archive).find_faults();
}

void expect_sha256(const ZipMember& member, std::string digest) {
  // An empty Content has no source to check later. Comparing its size with RECORD's is enough.
  if (const ZipSource* source = ZipSource::whole(member.content)) source->expect_sha256(digest);
}

void check_zip_sources(const Content& content) {
  for (const Content::Piece& piece : content.pieces())
    if (const auto* source = dynamic_cast<const ZipSource*>(piece.source.get())) source->checked_sha256();
}

}  // namespace rockpack
