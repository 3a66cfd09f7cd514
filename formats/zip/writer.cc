#include "formats/zip/writer.h"

#include "formats/zip/batch.h"
#include "formats/zip/deflate.h"

namespace rockpack {

ZipWriter::ZipWriter(OutputFile& output, WriteSettings settings, bool with_md5)
    : settings_(std::move(settings)), output_(output, settings_.timestamp, with_md5) {}

std::vector<std::string> ZipWriter::add(const std::vector<ZipEntry>& entries) {
  for (const ZipEntry& entry : entries) paths_.add(entry.path, entry.content.size());
  return pack_zip_batch(entries, settings_, output_);
}

void ZipWriter::add_stream(const std::string& path, const std::function<void(const ByteSink&)>& produce) {
  paths_.add(path, 0);
  ZipRecord record{.path = path, .zip64 = true};
  output_.begin_member(record, false);
  produce([&](std::string_view bytes) {
    output_.append_data(bytes);
    record.crc = join_crc32(record.crc, crc32_of(bytes), bytes.size());
    record.size += bytes.size();
  });
  record.packed_size = record.size;
  output_.end_member(record);
}

ArchiveDigests ZipWriter::finish() { return output_.finish(); }

}  // namespace rockpack
