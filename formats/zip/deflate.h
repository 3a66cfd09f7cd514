// One deflate stream made of chunks that are compressed apart, on any thread and in any order.
#pragma once

#include "formats/write_settings.h"

namespace rockpack {

constexpr uint64_t deflate_chunk_size = uint64_t{1} << 20;
// Ends a stream whose chunks were all left open.
constexpr std::string_view empty_final_block("\1\0\0\xff\xff", 5);

// A whole stream. It lasts until this thread compresses again.
std::string_view deflate_whole(std::string_view bytes, Compression compression);
// The same, but left open and on a byte boundary, so that another chunk can follow.
std::string_view deflate_open_ended(std::string_view bytes, Compression compression);

// Whether the stream is whole, and fills exactly all of `out`.
bool inflate_whole(std::string_view deflated, std::string& out);
// Whether a chunk that one of the two functions above has made stands for these bytes.
bool inflates_to(std::string_view chunk, bool is_open_ended, std::string_view bytes);

// Identifies the settings that the compressed bytes depend on.
std::string describe_deflate(Compression compression);

// `before` is the CRC of the bytes that these follow.
uint32_t crc32_of(std::string_view bytes, uint32_t before = 0);
// The CRC of two runs of bytes, one after the other.
uint32_t join_crc32(uint32_t first, uint32_t second, uint64_t second_size);

}  // namespace rockpack
