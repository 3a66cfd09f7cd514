// Finds the final block of a deflate stream, so that deflate_open_ended can clear its "final" bit.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rockpack {

// In bits from the start of the stream.
struct DeflateBlock {
  uint64_t start = 0;
  uint64_t end = 0;
};

// How many bytes past a stream's end find_final_block may read.
constexpr size_t deflate_overread = 8;

// For the compressor's own output only: nothing here guards against a corrupt stream.
DeflateBlock find_final_block(const char* stream);

}  // namespace rockpack
