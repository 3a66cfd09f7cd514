// The copy engines' queues. A packet is a run of 32-bit words, and never wraps round the ring.
#include <algorithm>
#include <atomic>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

// A packet's first word has the operation in its low byte, and the sub-operation in the next.
enum Operation {
  nop = 0x0000,
  linear_copy = 0x0001,
  box_copy = 0x0401,
  swap = 0x0901,
  multicast = 0x0a01,
  fence = 0x0005,
  fence_64 = 0x0205,
  trap = 0x0006,
  poll = 0x0008,
  poll_64 = 0x0508,
  atomic = 0x000a,
  constant_fill = 0x000b,
  timestamp = 0x020d,
  cache_control = 0x0111,
};
constexpr u32 add_64 = 47;
constexpr u32 subtract_64 = 0x70;

u64 pair(const u32* words) { return words[0] | u64{words[1]} << 32; }
u64 bits(u32 word, int first, int count) { return u64{word} >> first & ((u64{1} << count) - 1); }
bool has_bit(u32 word, int bit) { return bits(word, bit, 1) != 0; }
bool is_gfx1250_or_later(const Gpu& gpu) { return gpu.version >= 120500; }

[[noreturn]] void stop_at(u32 header) { stop("SDMA packets with the header " + hex(header)); }

bool holds(u64 test, u64 value, u64 wanted) {
  return std::array{true,
                    (value < wanted),
                    value <= wanted,
                    value == wanted,
                    value != wanted,
                    value >= wanted,
                    (value > wanted),
                    true}
      .at(test);
}

// The words are an address, a value and a mask, of 64 bits each.
bool holds_64(u64 test, const u32* words) {
  return holds(test, std::atomic_ref(at<u64>(pair(words))) & pair(words + 4), pair(words + 2));
}

// gfx12 has wider fields.
void copy_box(const Gpu& gpu, const u32* words) {
  const bool is_wide = gpu.major() >= 12;
  const u64 unit = bits(words[0], 29, 3);
  const int xy = is_wide ? 16 : 14;
  const int z = is_wide ? 14 : 11;
  const auto row = [&](const u32* side, u64 y, u64 layer) {
    const u64 pitch = (side[3] >> (is_wide ? 16 : 13)) + 1;
    const u64 slice = bits(side[4], 0, is_wide ? 32 : 28) + 1;
    return pair(side) + ((bits(side[2], 0, xy) + (bits(side[2], 16, xy) + y) * pitch +
                          (bits(side[3], 0, z) + layer) * slice)
                         << unit);
  };
  for (u64 layer = 0; layer <= bits(words[12], 0, z); ++layer)
    for (u64 y = 0; y <= bits(words[11], 16, xy); ++y)
      copy(row(words + 6, y, layer), row(words + 1, y, layer), (bits(words[11], 0, xy) + 1) << unit);
}

// Here and below, the result is the packet's length in words, or 0 if it has to wait. On gfx1250 a copy may
// have a wait before its body and a signal after it, and may take its addresses from memory.
u32 copy_linear(const Gpu& gpu, const u32* words) {
  const u32 header = words[0];
  const auto has_extra = [&](int bit) { return is_gfx1250_or_later(gpu) && has_bit(header, bit); };
  if (has_extra(30) && !holds_64(bits(words[1], 0, 3), words + 2)) return 0;
  const u32* body = words + (has_extra(30) ? 8 : 1);
  const auto address = [&](const u32* field, int indirect_bit) {
    return has_extra(indirect_bit) ? at<u64>(pair(field)) : pair(field);
  };
  const u64 size = bits(body[0], 0, 30) + 1;
  const u64 from = address(body + 2, 20);
  const u64 operation = bits(header, 0, 16);
  const bool is_broadcast = operation == linear_copy && has_bit(header, 27);
  const u64 count = operation == multicast ? bits(body[1], 0, 10) + 1 : is_broadcast ? 2 : 1;
  const u32* end = body + 4;
  for (u64 i = 0; i < count; ++i, end += 2) {
    if (operation == swap) {
      std::swap_ranges(bytes_at(from, size), bytes_at(from, size) + size, bytes_at(pair(end), size));
    } else {
      copy(address(end, 21), from, size);
    }
  }
  if (!has_extra(31)) return end - words;
  if (bits(end[0], 0, 7) != subtract_64) stop_at(header);
  std::atomic_ref(at<u64>(pair(end + 1))) -= pair(end + 3);
  return end + 5 - words;
}

u32 process(const Gpu& gpu, const u32* words) {
  switch (bits(words[0], 0, 16)) {
    case nop:
      return 1 + bits(words[0], 16, 14);
    case linear_copy:
    case swap:
    case multicast:
      return copy_linear(gpu, words);
    case box_copy:
      copy_box(gpu, words);
      return 13;
    case fence:
      std::atomic_ref(at<u32>(pair(words + 1))) = words[3];
      return 4;
    case fence_64:
      std::atomic_ref(at<u64>(pair(words + 1))) = pair(words + 3);
      return 5;
    case trap:
      interrupt();
      return 2;
    case poll:
      // Without bit 31 the packet polls a register rather than memory. The runtime flushes caches in that
      // way, so there is nothing to wait for.
      return !has_bit(words[0], 31) || holds(bits(words[0], 28, 3),
                                             std::atomic_ref(at<u32>(pair(words + 1))) & words[4], words[3])
                 ? 6
                 : 0;
    case poll_64:
      return holds_64(bits(words[0], 28, 3), words + 1) ? 8 : 0;
    case atomic:
      if (bits(words[0], 25, 7) != add_64) stop_at(words[0]);
      std::atomic_ref(at<u64>(pair(words + 1))) += pair(words + 3);
      return 8;
    case constant_fill:
      fill(pair(words + 1), (bits(words[4], 0, 22) | 3) + 1,
           {reinterpret_cast<const char*>(words + 3), sizeof(u32)});
      return 5;
    case timestamp:
      at<u64>(pair(words + 1)) = gpu_ticks();
      return 3;
    case cache_control:
      return is_gfx1250_or_later(gpu) ? 6 : 5;
    default:
      stop_at(words[0]);
  }
}

}  // namespace

bool step_sdma(const Queue& queue) {
  const std::atomic_ref read(at<u64>(queue.read_pointer));
  if (read == std::atomic_ref(at<u64>(queue.write_pointer))) return false;
  const u32 length = process(*queue.gpu, &at<u32>(queue.ring + read % queue.ring_size));
  read += length * sizeof(u32);
  return length != 0;
}

}  // namespace rockpack::stand_in
