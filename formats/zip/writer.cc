#include "formats/zip/writer.h"

#include "formats/archive_limits.h"
#include "formats/zip/batch.h"
#include "formats/zip/deflate.h"

namespace rockpack {

struct ZipWriter::State {
  State(OutputFile& file, WriteSettings chosen, bool with_md5)
      : settings(std::move(chosen)), output(file, settings.timestamp, with_md5) {}

  WriteSettings settings;
  ZipOutput output;
  MemberPaths paths;
};

ZipWriter::ZipWriter(OutputFile& output, WriteSettings settings, bool with_md5)
    : state_(std::make_unique<State>(output, std::move(settings), with_md5)) {}

ZipWriter::~ZipWriter() = default;

std::vector<PackedFile> ZipWriter::add(const std::vector<ZipEntry>& entries) {
  for (const ZipEntry& entry : entries) state_->paths.add(entry.path);
  return pack_zip_batch(entries, state_->settings, state_->output);
}

void ZipWriter::add_stream(const std::string& path, const std::function<void(const ByteSink&)>& produce) {
  state_->paths.add(path);
  ZipRecord record{.path = path, .zip64 = true};
  state_->output.begin_member(record, false);
  produce([&](std::string_view bytes) {
    state_->output.append_data(bytes);
    record.crc = join_crc32(record.crc, crc32_of(bytes), bytes.size());
    record.size += bytes.size();
  });
  record.packed_size = record.size;
  state_->output.end_member(record);
}

ArchiveDigests ZipWriter::finish() { return state_->output.finish(); }

}  // namespace rockpack
