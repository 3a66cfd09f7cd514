// Writes the headers and the central directory of a zip, and hashes the file as it grows. A member's header
// comes before its data but holds its CRC and sizes, so it may have to be rewritten afterwards. The hashing
// therefore trails the writing, and covers only bytes that will not change again.
#pragma once

#include <atomic>

#include "base/digest.h"
#include "base/file.h"
#include "formats/spool.h"

namespace rockpack {

// Both digests are raw bytes.
struct ArchiveDigests {
  std::string sha256;
  std::string md5;  // Empty unless it was asked for.
};

struct ZipRecord {
  std::string_view path;
  uint64_t size = 0;
  uint64_t packed_size = 0;
  uint32_t crc = 0;
  bool deflated = false;
  bool executable = false;
  bool zip64 = false;  // The header has room for sizes past 4 GiB.
};

class ZipOutput {
 public:
  ZipOutput(OutputFile& output, int64_t timestamp, bool with_md5);

  // From any thread.
  std::string local_header(const ZipRecord& record) const;

  // `bytes` is the local header and the data of each of `records` in turn.
  void append_members(const std::vector<ZipRecord>& records, std::string_view bytes);

  // `complete` says whether `record` has its final CRC and sizes. If not, end_member rewrites the header.
  void begin_member(const ZipRecord& record, bool complete);
  void append_data(std::string_view bytes);
  void end_member(const ZipRecord& record);

  // Hashes up to `most` more of the bytes that are final. It may run concurrently with the calls above.
  void advance_digest(uint64_t most);
  ArchiveDigests finish();

 private:
  void append_common_fields(std::string& header, const ZipRecord& record, size_t extra_size) const;
  void add_to_directory(const ZipRecord& record, uint64_t offset);
  std::string end_records() const;

  OutputFile& output_;
  uint32_t dos_time_;
  bool with_md5_;
  // The central directory so far. The latest records are in `directory_`, and earlier ones are spooled to
  // disk so that a huge archive does not fill memory.
  Spool spool_;
  Content earlier_directory_;
  std::string directory_;
  uint64_t entries_ = 0;
  uint64_t member_offset_ = 0;
  bool header_is_final_ = true;

  std::atomic<uint64_t> final_size_ = 0;
  uint64_t hashed_size_ = 0;
  Hasher hasher_;
  std::string block_;
};

}  // namespace rockpack
