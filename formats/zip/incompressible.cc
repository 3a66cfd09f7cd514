// Deflate gains in two ways: some byte values are more common than others, and runs of bytes repeat within
// 32 KiB. Both are estimated in integers, so that every machine decides alike.
#include "formats/zip/incompressible.h"

#include <array>
#include <cstdint>
#include <cstring>

namespace rockpack {
namespace {

constexpr size_t window_size = 32768;

// Whether all byte values are about equally common. It measures how often two sampled bytes are equal, which
// for random bytes is once in 256 pairs. Pairs are taken within one window, since deflate adapts its codes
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

// Whether runs of bytes repeat. It samples the four bytes after each occurrence of one arbitrary byte value.
// Choosing samples by content, rather than at a fixed stride, means that a repeat is sampled at the same
// places as its original.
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
