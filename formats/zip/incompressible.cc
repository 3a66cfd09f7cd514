// Deflate gains in two ways: some byte values are more common than others, and runs of bytes repeat within
// 32 KiB. Both are estimated in integers, so that every machine decides alike.
#include "formats/zip/incompressible.h"

#include <array>
#include <cstdint>
#include <cstring>

namespace rockpack {
namespace {

constexpr size_t window_size = 32768;

// Two random bytes are equal once in 256 times. Pairs are taken within a window, since deflate's codes change
// from block to block.
bool has_even_values(std::string_view bytes) {
  constexpr size_t stride = 31;
  uint64_t pairs = 0;
  uint64_t equal_pairs = 0;
  for (size_t start = 0; start < bytes.size(); start += window_size) {
    const std::string_view window = bytes.substr(start, window_size);
    std::array<uint16_t, 256> counts{};
    for (size_t at = 0; at < window.size(); at += stride) {
      pairs += at / stride;
      equal_pairs += counts[static_cast<unsigned char>(window[at])]++;
    }
  }
  return equal_pairs * 200 < pairs;
}

// Samples are the bytes after each place of one value, so that a repeat is sampled as its original was.
bool has_repeats(std::string_view bytes) {
  constexpr char mark = 0x5a;
  std::array<uint32_t, 1024> seen{};
  size_t samples = 0;
  size_t repeats = 0;
  for (size_t at = bytes.find(mark); at < bytes.size() - 8; at = bytes.find(mark, at + 1), ++samples) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes[at + 1], sizeof word);
    uint32_t& slot = seen[word * 2654435761U >> 22];
    repeats += slot == word ? 1 : 0;
    slot = word;
  }
  return repeats * 64 >= samples;
}

}  // namespace

bool looks_incompressible(std::string_view bytes) {
  return bytes.size() >= window_size && has_even_values(bytes) && !has_repeats(bytes);
}

}  // namespace rockpack
