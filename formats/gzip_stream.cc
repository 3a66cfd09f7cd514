#include "formats/gzip_stream.h"

#include <zlib.h>

#include <memory>
#include <vector>

#include "base/error.h"
#include "base/little_endian.h"
#include "base/parallel.h"
#include "formats/zip/deflate.h"

namespace rockpack {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b";
// The rest of the gzip header: the method is deflate, there is no name and no time, and the system is Unix.
constexpr std::string_view gzip_settings("\x08\0\0\0\0\0\0\x03", 8);
constexpr uint64_t gzip_chunks_per_thread = 4;

}  // namespace

GzipStream::GzipStream(Compression compression, ByteSink sink)
    : compression_(compression),
      sink_(std::move(sink)),
      batch_size_(deflate_chunk_size * gzip_chunks_per_thread * job_count()) {
  sink_(gzip_magic);
  sink_(gzip_settings);
}

void GzipStream::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, batch_size_ - pending_.size());
    pending_ += part;
    bytes.remove_prefix(part.size());
    if (pending_.size() == batch_size_) compress_pending();
  }
}

void GzipStream::finish() {
  compress_pending();
  sink_(std::string(empty_final_block) + little_endian(crc_, 4) + little_endian(size_, 4));
}

void GzipStream::compress_pending() {
  std::vector<std::string> chunks((pending_.size() + deflate_chunk_size - 1) / deflate_chunk_size);
  parallel_for(chunks.size(), [&](size_t index) {
    chunks[index] = deflate_open_ended(
        std::string_view(pending_).substr(index * deflate_chunk_size, deflate_chunk_size), compression_);
  });
  for (const std::string& chunk : chunks) sink_(chunk);
  crc_ = crc32_of(pending_, crc_);
  size_ += pending_.size();
  pending_.clear();
}

void check_if_gzip(const Content& content, const std::string& origin) {
  if (content.size() < gzip_magic.size() || content.read(0, gzip_magic.size()) != gzip_magic) return;
  constexpr int with_gzip_header = 16;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + with_gzip_header) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  std::vector<Bytef> output(deflate_chunk_size);
  int status = Z_OK;
  content.for_each_block([&](std::string_view block) {
    // zlib only reads its input, though its type does not say so.
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(block.data()));
    stream.avail_in = block.size();
    while (stream.avail_in > 0) {
      // A file may have several members, one after the other.
      if (status == Z_STREAM_END) inflateReset(&stream);
      stream.next_out = output.data();
      stream.avail_out = output.size();
      status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END)
        throw Error(origin + " is corrupt: " + (stream.msg != nullptr ? stream.msg : zError(status)));
    }
  });
  if (status != Z_STREAM_END) throw Error(origin + " is corrupt: it ends too early");
}

}  // namespace rockpack
