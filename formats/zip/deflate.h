// Makes one deflate stream out of chunks that are compressed independently, on any thread and in any order.
// Every chunk but the last is left open: it has no final block and ends on a byte boundary. The chunks can
// then simply be concatenated, and any inflater reads the result as an ordinary stream.
#pragma once

#include "formats/write_settings.h"

namespace rockpack {

constexpr uint64_t deflate_chunk_size = uint64_t{1} << 20;
// Ends a stream whose chunks were all left open.
constexpr std::string_view empty_final_block("\1\0\0\xff\xff", 5);

// Compresses into a complete stream, or the last chunk of one. The result points into a buffer of this
// thread's, and is valid until the thread compresses again.
std::string_view deflate_whole(std::string_view bytes, Compression compression);
// The same, but left open and on a byte boundary, so that another chunk can follow.
std::string_view deflate_open_ended(std::string_view bytes, Compression compression);

// Whether the stream is whole, and fills exactly all of `out`.
bool inflate_whole(std::string_view deflated, std::string& out);
// Whether a chunk from deflate_whole or deflate_open_ended decompresses to exactly `bytes`.
bool inflates_to(std::string_view chunk, bool is_open_ended, std::string_view bytes);

// Names the library version and settings that the compressed bytes depend on, for use in cache keys.
std::string describe_deflate(Compression compression);

// `before` is the CRC of the bytes that these follow.
uint32_t crc32_of(std::string_view bytes, uint32_t before = 0);
// The CRC of two runs of bytes joined together, given the CRC of each.
uint32_t join_crc32(uint32_t first, uint32_t second, uint64_t second_size);

}  // namespace rockpack
