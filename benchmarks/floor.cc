// The least that packing a folder can cost: reading, hashing and compressing at rockpack's default settings,
// with no archive, no edits and no output. Prints the compressed size.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "base/digest.h"
#include "base/parallel.h"
#include "formats/zip/deflate.h"
#include "formats/zstd_stream.h"

namespace rockpack {
namespace {

std::vector<Content> chunks_under(const fs::path& folder) {
  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
    if (entry.is_regular_file() && !entry.is_symlink()) paths.push_back(entry.path());
  std::ranges::sort(paths);
  std::vector<Content> chunks;
  for (const fs::path& path : paths) {
    const Content file = Content::of_file(path);
    for (uint64_t offset = 0; offset < file.size(); offset += deflate_chunk_size)
      chunks.push_back(file.slice(offset, std::min(deflate_chunk_size, file.size() - offset)));
  }
  return chunks;
}

// Each chunk is hashed alone, which is the same work as one hash of the file but waits for nothing.
std::string_view read_and_hash(const Content& chunk) {
  thread_local std::string bytes;
  bytes.resize(chunk.size());
  chunk.read(0, bytes);
  sha256(bytes);
  return bytes;
}

uint64_t deflated_size(const std::vector<Content>& chunks) {
  std::atomic<uint64_t> size = 0;
  parallel_for(chunks.size(), [&](size_t i) {
    const std::string_view bytes = read_and_hash(chunks[i]);
    crc32_of(bytes);
    size += deflate_whole(bytes, Compression::standard).size();
  });
  return size;
}

uint64_t zstd_size(const std::vector<Content>& chunks) {
  uint64_t size = 0;
  ZstdStream stream(Compression::standard, chunks.size() * deflate_chunk_size,
                    [&](std::string_view bytes) { size += bytes.size(); });
  for (const Content& chunk : chunks) stream.write(read_and_hash(chunk));
  stream.finish();
  return size;
}

}  // namespace
}  // namespace rockpack

int main(int count, char** words) {
  const std::string_view method = count == 3 ? words[1] : "";
  if (method != "deflate" && method != "zstd") {
    fmt::print(stderr, "usage: benchmark_floor deflate|zstd FOLDER\n");
    return 2;
  }
  const auto chunks = rockpack::chunks_under(words[2]);
  fmt::print("{}\n", method == "zstd" ? rockpack::zstd_size(chunks) : rockpack::deflated_size(chunks));
}
