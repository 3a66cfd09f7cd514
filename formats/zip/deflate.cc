#include "formats/zip/deflate.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <zlib.h>

#include <array>

#include "base/little_endian.h"
#include "formats/zip/deflate_blocks.h"
#include "formats/zip/incompressible.h"

namespace rockpack {
namespace {

// Level 4 is the fastest that stays within 3% of zlib's default size.
int level_of(Compression compression) { return std::array{1, 4, 9}.at(static_cast<size_t>(compression)); }

struct FreeCompressor {
  void operator()(libdeflate_compressor* compressor) const { libdeflate_free_compressor(compressor); }
};

// The result has `deflate_overread` bytes of room after it.
std::span<char> compress(std::string_view bytes, Compression compression) {
  thread_local std::array<std::unique_ptr<libdeflate_compressor, FreeCompressor>, 3> compressors;
  thread_local std::string buffer;
  auto& compressor = compressors.at(static_cast<size_t>(compression));
  if (!compressor) compressor.reset(libdeflate_alloc_compressor(level_of(compression)));
  if (!compressor) throw std::bad_alloc();
  const size_t bound = libdeflate_deflate_compress_bound(compressor.get(), bytes.size());
  if (buffer.size() < bound + deflate_overread) buffer.resize(bound + deflate_overread);
  return {buffer.data(),
          libdeflate_deflate_compress(compressor.get(), bytes.data(), bytes.size(), buffer.data(), bound)};
}

bool is_worth_deflating(std::string_view bytes, Compression compression) {
  return compression == Compression::best || !looks_incompressible(bytes);
}

// A stored block is a byte that says whether it is final, its length, that length inverted, and its bytes.
std::string_view stored_blocks(std::string_view bytes, bool ends_stream) {
  thread_local std::string buffer;
  buffer.clear();
  while (!bytes.empty()) {
    const std::string_view block = bytes.substr(0, 0xffff);
    bytes.remove_prefix(block.size());
    append_little_endian(buffer, ends_stream && bytes.empty() ? 1 : 0, 1);
    append_little_endian(buffer, block.size(), 2);
    append_little_endian(buffer, block.size() ^ 0xffff, 2);
    buffer += block;
  }
  return buffer;
}

}  // namespace

std::string_view deflate_whole(std::string_view bytes, Compression compression) {
  if (!is_worth_deflating(bytes, compression)) return stored_blocks(bytes, true);
  const std::span<char> stream = compress(bytes, compression);
  return {stream.data(), stream.size()};
}

std::string_view deflate_open_ended(std::string_view bytes, Compression compression) {
  if (!is_worth_deflating(bytes, compression)) return stored_blocks(bytes, false);
  // libdeflate can only write complete streams, so this writes one and then reopens its end.
  char* const stream = compress(bytes, compression).data();
  const DeflateBlock block = find_final_block(stream);
  // A block's first bit marks it as final.
  stream[block.start / 8] &= static_cast<char>(~(1U << (block.start % 8)));

  // An empty stored block pads to a byte boundary: three zero bits, zeros to the boundary, and its length.
  constexpr std::string_view empty_length("\0\0\xff\xff", 4);
  const size_t padded_size = (block.end + 3 + 7) / 8;
  stream[block.end / 8] &= static_cast<char>((1U << (block.end % 8)) - 1);
  stream[block.end / 8 + 1] = 0;
  empty_length.copy(stream + padded_size, empty_length.size());
  return {stream, padded_size + empty_length.size()};
}

bool inflate_whole(std::string_view deflated, std::string& out) {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  size_t used = 0;
  return libdeflate_deflate_decompress_ex(inflater.get(), deflated.data(), deflated.size(), out.data(),
                                          out.size(), &used, nullptr) == LIBDEFLATE_SUCCESS &&
         used == deflated.size();
}

bool inflates_to(std::string_view chunk, bool is_open_ended, std::string_view bytes) {
  thread_local std::string stream;
  thread_local std::string plain;
  stream.assign(chunk).append(is_open_ended ? empty_final_block : "");
  plain.resize(bytes.size());
  return inflate_whole(stream, plain) && plain == bytes;
}

std::string describe_deflate(Compression compression) {
  return fmt::format("libdeflate {}, level {}, chunks of {}, stored if incompressible",
                     LIBDEFLATE_VERSION_STRING, level_of(compression), deflate_chunk_size);
}

uint32_t crc32_of(std::string_view bytes, uint32_t before) {
  return libdeflate_crc32(before, bytes.data(), bytes.size());
}

uint32_t join_crc32(uint32_t first, uint32_t second, uint64_t second_size) {
  return crc32_combine(first, second, static_cast<z_off_t>(second_size));
}

}  // namespace rockpack
