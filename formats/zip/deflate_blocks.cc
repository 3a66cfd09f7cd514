// A deflate block (RFC 1951) does not state its length, so the final one is found by going through all the
// others. That needs only the width of each symbol, never its meaning, and so costs a fraction of inflating:
// a table maps the next bits to how many to skip, and to which of the two alphabets comes next.
#include "formats/zip/deflate_blocks.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace rockpack {
namespace {

constexpr unsigned longest_code = 15;
constexpr unsigned end_of_block = 256;
constexpr unsigned table_bits = 11;
constexpr unsigned table_mask = (1U << table_bits) - 1;

// A step is one entry of that table. Its low six bits are the number of bits to skip. To those is added the
// start of the half of the table to use next: that for literals and lengths, or that for distances.
constexpr unsigned literals_next = 0;
constexpr unsigned distance_next = 1U << table_bits;
constexpr unsigned skip_mask = 63;

struct Bits {
  const char* stream;
  uint64_t position = 0;

  // Returns at least the next 57 bits.
  uint64_t peek() const {
    uint64_t word = 0;
    std::memcpy(&word, stream + position / 8, sizeof word);
    return le64toh(word) >> (position % 8);
  }

  unsigned take(unsigned count) {
    const auto value = static_cast<unsigned>(peek() & ((1U << count) - 1));
    position += count;
    return value;
  }
};

// A canonical Huffman code: shorter codes come first, and those of one length follow their symbols' order.
class Code {
 public:
  explicit Code(std::span<const uint8_t> lengths) {
    for (const uint8_t length : lengths) ++counts_[length];
    std::array<uint16_t, longest_code + 1> next{};
    for (unsigned length = 2; length <= longest_code; ++length)
      next[length] = next[length - 1] + counts_[length - 1];
    for (size_t symbol = 0; symbol < lengths.size(); ++symbol)
      if (lengths[symbol] != 0) symbols_[next[lengths[symbol]]++] = symbol;
  }

  unsigned decode(Bits& bits) const {
    uint64_t ahead = bits.peek();
    unsigned rank = 0;  // Among the codes that are at least this long.
    unsigned shorter = 0;
    for (unsigned length = 1;; ++length, ahead >>= 1) {
      rank = rank * 2 + (ahead & 1);
      if (rank < counts_[length]) {
        bits.position += length;
        return symbols_[shorter + rank];
      }
      rank -= counts_[length];
      shorter += counts_[length];
    }
  }

  // Calls `visit(symbol, length, bits)` for each code that is short enough for the table. The stream holds a
  // code with its highest bit first, so `bits` is the code reversed, ready to be used as an index.
  template <class Visit>
  void for_each_short_code(Visit visit) const {
    const uint16_t* symbol = symbols_.data();
    unsigned reversed = 0;
    for (unsigned length = 1; length <= table_bits; ++length) {
      for (unsigned i = 0; i < counts_[length]; ++i) {
        visit(*symbol++, length, reversed);
        unsigned carry = 1U << (length - 1);
        for (; (reversed & carry) != 0; carry >>= 1) reversed ^= carry;
        reversed |= carry;
      }
    }
  }

 private:
  std::array<uint16_t, longest_code + 1> counts_{};
  std::array<uint16_t, 288> symbols_{};
};

// The step for what follows a symbol's code: the number of its extra bits, and the next alphabet.
unsigned step_after(unsigned alphabet, unsigned symbol) {
  if (alphabet == distance_next) return literals_next | (symbol < 4 ? 0 : symbol / 2 - 1);
  if (symbol <= end_of_block) return literals_next;
  return distance_next | (symbol < 265 || symbol == 285 ? 0 : (symbol - 261) / 4);
}

void skip_symbols(Bits& bits, const Code& literals, const Code& distances) {
  // The end of the block, and codes that are too long for the table, get a step that skips no bits and keeps
  // the alphabet. Such a step ends the fast loop below, and the symbol is then decoded bit by bit.
  std::array<uint16_t, 2U << table_bits> table;
  uint16_t* const steps = table.data();
  for (const unsigned alphabet : {literals_next, distance_next}) {
    std::fill_n(steps + alphabet, table_mask + 1, alphabet);
    (alphabet == literals_next ? literals : distances)
        .for_each_short_code([&](unsigned symbol, unsigned length, unsigned code) {
          if (symbol == end_of_block) return;
          const unsigned step = step_after(alphabet, symbol) + length;
          for (; code <= table_mask; code += 1U << length) steps[alphabet | code] = step;
        });
  }

  for (unsigned step = literals_next;;) {
    uint64_t ahead = bits.peek();
    do {
      // This load does not depend on the table lookup, so the CPU overlaps the two. Loading after the lookup
      // would make the next round wait for it.
      const uint64_t word = bits.peek();
      const uint16_t* const alphabet = steps + (step & distance_next);
      step = alphabet[ahead & table_mask];
      ahead = word >> (step & skip_mask);
      bits.position += step & skip_mask;
    } while ((step & skip_mask) != 0);

    const unsigned symbol = (step == literals_next ? literals : distances).decode(bits);
    if (symbol == end_of_block) return;
    step = step_after(step, symbol);
    bits.position += step & skip_mask;
  }
}

void skip_stored_block(Bits& bits) {
  bits.position = (bits.position + 7) / 8 * 8;
  const uint64_t size = bits.take(16);
  bits.position += 16 + 8 * size;
}

void skip_fixed_block(Bits& bits) {
  std::array<uint8_t, 288> literals;
  literals.fill(8);
  std::fill(literals.begin() + 144, literals.begin() + 256, 9);
  std::fill(literals.begin() + 256, literals.begin() + 280, 7);
  std::array<uint8_t, 30> distances;
  distances.fill(5);
  skip_symbols(bits, Code(literals), Code(distances));
}

void skip_dynamic_block(Bits& bits) {
  const unsigned literal_count = bits.take(5) + 257;
  const unsigned distance_count = bits.take(5) + 1;
  const unsigned length_code_count = bits.take(4) + 4;

  constexpr std::array<uint8_t, 19> order = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                             11, 4,  12, 3, 13, 2, 14, 1, 15};
  std::array<uint8_t, order.size()> length_code_lengths{};
  for (unsigned i = 0; i < length_code_count; ++i) length_code_lengths[order[i]] = bits.take(3);
  const Code length_code(length_code_lengths);

  std::array<uint8_t, 288 + 32> lengths{};
  for (unsigned i = 0; i < literal_count + distance_count;) {
    const unsigned symbol = length_code.decode(bits);
    if (symbol < 16) {
      lengths[i++] = symbol;
    } else if (symbol == 16) {
      for (unsigned repeats = bits.take(2) + 3; repeats > 0; --repeats, ++i) lengths[i] = lengths[i - 1];
    } else {
      i += symbol == 17 ? bits.take(3) + 3 : bits.take(7) + 11;
    }
  }
  const std::span all(lengths);
  skip_symbols(bits, Code(all.first(literal_count)), Code(all.subspan(literal_count, distance_count)));
}

}  // namespace

DeflateBlock find_final_block(const char* stream) {
  constexpr std::array skip_block = {skip_stored_block, skip_fixed_block, skip_dynamic_block};
  for (Bits bits{stream};;) {
    const uint64_t start = bits.position;
    const bool is_final = bits.take(1) != 0;
    skip_block.at(bits.take(2))(bits);
    if (is_final) return {start, bits.position};
  }
}

}  // namespace rockpack
