#include "formats/zip/output.h"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/interrupt.h"
#include "base/little_endian.h"
#include "base/parallel.h"
#include "formats/zip/format.h"

namespace rockpack {
namespace {

constexpr uint64_t plain_version = 20;
constexpr uint64_t zip64_version = 45;
constexpr uint64_t utf8_name_flag = 1U << 11;
constexpr uint64_t local_zip64_extra_size = 20;
constexpr size_t most_directory_in_memory = size_t{4} << 20;

// MS-DOS dates run from 1980 to 2107, in steps of two seconds.
uint32_t to_dos_time(int64_t timestamp) {
  const time_t clamped = std::clamp<int64_t>(timestamp, 315'532'800, 4'354'819'198);
  std::tm t{};
  gmtime_r(&clamped, &t);
  const uint32_t date = (t.tm_year - 80) << 9 | (t.tm_mon + 1) << 5 | t.tm_mday;
  return date << 16 | t.tm_hour << 11 | t.tm_min << 5 | t.tm_sec / 2;
}

std::string zip64_extra(const ZipRecord& record, uint64_t offset) {
  std::string values;
  if (record.zip64) {
    append_little_endian(values, record.size, 8);
    append_little_endian(values, record.packed_size, 8);
  }
  if (offset >= zip::full32) append_little_endian(values, offset, 8);
  if (values.empty()) return "";
  return little_endian(zip::zip64_extra_id, 2) + little_endian(values.size(), 2) + values;
}

}  // namespace

ZipOutput::ZipOutput(OutputFile& output, int64_t timestamp, bool with_md5)
    : output_(output), dos_time_(to_dos_time(timestamp)), with_md5_(with_md5) {}

void ZipOutput::append_common_fields(std::string& header, const ZipRecord& record, size_t extra_size) const {
  const bool is_ascii = std::ranges::all_of(record.path, [](unsigned char c) { return c < 0x80; });
  append_little_endian(header, extra_size != 0 ? zip64_version : plain_version, 2);
  append_little_endian(header, is_ascii ? 0 : utf8_name_flag, 2);
  append_little_endian(header, record.deflated ? zip::method_deflate : zip::method_stored, 2);
  append_little_endian(header, dos_time_, 4);
  append_little_endian(header, record.crc, 4);
  append_little_endian(header, record.zip64 ? zip::full32 : record.packed_size, 4);
  append_little_endian(header, record.zip64 ? zip::full32 : record.size, 4);
  append_little_endian(header, record.path.size(), 2);
  append_little_endian(header, extra_size, 2);
}

std::string ZipOutput::local_header(const ZipRecord& record) const {
  const std::string extra = zip64_extra(record, 0);
  std::string header(zip::local_signature);
  append_common_fields(header, record, extra.size());
  return header.append(record.path).append(extra);
}

void ZipOutput::add_to_directory(const ZipRecord& record, uint64_t offset) {
  const std::string extra = zip64_extra(record, offset);
  directory_ += zip::central_signature;
  append_little_endian(directory_, zip::made_on_unix << 8 | zip64_version, 2);
  append_common_fields(directory_, record, extra.size());
  // No comment, the first disk, no internal or MS-DOS attributes.
  append_little_endian(directory_, 0, 8);
  // pip keeps an execute bit only if the mode also says "regular file".
  append_little_endian(directory_, S_IFREG | (record.executable ? 0755 : 0644), 2);
  append_little_endian(directory_, std::min(offset, zip::full32), 4);
  directory_.append(record.path).append(extra);
  ++entries_;
  if (directory_.size() >= most_directory_in_memory)
    earlier_directory_.append(spool_.add(std::exchange(directory_, {})));
}

void ZipOutput::append_members(const std::vector<ZipRecord>& records, std::string_view bytes) {
  uint64_t offset = output_.size();
  for (const ZipRecord& record : records) {
    add_to_directory(record, offset);
    offset += zip::local_size + record.path.size() + (record.zip64 ? local_zip64_extra_size : 0) +
              record.packed_size;
  }
  append_data(bytes);
}

void ZipOutput::begin_member(const ZipRecord& record, bool complete) {
  member_offset_ = output_.size();
  header_is_final_ = complete;
  append_data(local_header(record));
}

void ZipOutput::append_data(std::string_view bytes) {
  output_.append(bytes);
  if (header_is_final_) final_size_ = output_.size();
}

void ZipOutput::end_member(const ZipRecord& record) {
  if (!header_is_final_) output_.file().write_at(member_offset_, local_header(record));
  header_is_final_ = true;
  final_size_ = output_.size();
  add_to_directory(record, member_offset_);
}

void ZipOutput::advance_digest(uint64_t most) {
  const uint64_t end = hashed_size_ + std::min(most, final_size_ - hashed_size_);
  block_.resize(size_t{1} << 18);
  while (hashed_size_ < end) {
    throw_if_interrupted();
    const std::span block(block_.data(), std::min<uint64_t>(block_.size(), end - hashed_size_));
    output_.file().read_at(hashed_size_, block);
    hasher_.update({block.data(), block.size()});
    hashed_size_ += block.size();
  }
}

std::string ZipOutput::end_records() const {
  const uint64_t offset = output_.size();
  const uint64_t size = earlier_directory_.size() + directory_.size();
  std::string records;
  if (entries_ >= zip::full16 || offset >= zip::full32 || size >= zip::full32) {
    records += zip::end64_signature;
    append_little_endian(records, zip::end64_size - 12, 8);
    append_little_endian(records, zip::made_on_unix << 8 | zip64_version, 2);
    append_little_endian(records, zip64_version, 2);
    append_little_endian(records, 0, 8);  // The numbers of two disks.
    for (const uint64_t value : {entries_, entries_, size, offset}) append_little_endian(records, value, 8);
    records += zip::locator_signature;
    append_little_endian(records, 0, 4);
    append_little_endian(records, offset + size, 8);
    append_little_endian(records, 1, 4);  // The count of disks.
  }
  records += zip::end_signature;
  append_little_endian(records, 0, 4);
  for (const uint64_t value : {entries_, entries_})
    append_little_endian(records, std::min(value, zip::full16), 2);
  for (const uint64_t value : {size, offset}) append_little_endian(records, std::min(value, zip::full32), 4);
  append_little_endian(records, 0, 2);  // No comment.
  return records;
}

ArchiveDigests ZipOutput::finish() {
  const std::string end = end_records();
  earlier_directory_.for_each_block([this](std::string_view block) { append_data(block); });
  append_data(directory_);
  append_data(end);
  std::string whole_md5;
  parallel_for(with_md5_ ? 2 : 1, [&](size_t index) {
    if (index == 0) return advance_digest(output_.size());
    whole_md5 = md5(Content::of_file(output_.file().path()));
  });
  return {.sha256 = hasher_.finish(), .md5 = whole_md5};
}

}  // namespace rockpack
