// HIP and the HSA runtime copy and fill memory with built-in kernels. The stand-in executes no instructions,
// so it does their work on the CPU. Their arguments are no stable interface and change between releases. So
// each layout has a struct of its own, and is recognized by the kernel's name and the sizes of its arguments.
#include <algorithm>
#include <atomic>
#include <type_traits>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

std::string_view pattern_at(u64 address, u64 size) { return {bytes_at(address, size), size}; }

// Four pointers to elements of 1, 2, 4 and 8 bytes, of which only one is set. Which one it is gives the unit
// of the other arguments.
struct Typed {
  std::array<u64, 4> addresses;

  u64 shift() const { return std::ranges::max_element(addresses) - addresses.begin(); }
  u64 at(u64 units) const { return addresses.at(shift()) + (units << shift()); }
};

struct CopyHip5 {
  u64 from, to, from_offset, to_offset, words;
  u32 bytes_of_last_word;
  void run(const Launch&) const {
    copy(to + to_offset, from + from_offset, (words - 1) * 4 + bytes_of_last_word);
  }
};

struct CopyAlignedHip5 {
  u64 from, to, from_offset, to_offset, count;
  u32 unit;
  void run(const Launch&) const { copy(to + to_offset * unit, from + from_offset * unit, count * unit); }
};

struct Copy {
  u64 from, to, size;
  void run(const Launch&) const { copy(to, from, size); }
};

struct CopyBatch {
  struct Item {
    u64 from, to, count;
    u32 unit, more_bytes;
  };
  u64 items;
  void run(const Launch& launch) const {
    for (u64 i = 0; i < launch.grid[1]; ++i) {
      const auto& item = at<Item>(items + i * sizeof(Item));
      copy(item.to, item.from, item.count * item.unit + item.more_bytes);
    }
  }
};

template <bool is_aligned>
struct CopyBox {
  struct Side {
    u64 row_pitch, slice_pitch, start, unused;
    u64 at(u64 y, u64 z) const { return start + y * row_pitch + z * slice_pitch; }
  };
  u64 from, to;
  alignas(32) Side source;
  Side target;
  u64 width, rows, slices, stated_unit;
  void run(const Launch&) const {
    const u64 unit = !is_aligned ? 1 : stated_unit == 16 ? 16 : 4;
    for (u64 z = 0; z < slices; ++z)
      for (u64 y = 0; y < rows; ++y)
        copy(to + target.at(y, z) * unit, from + source.at(y, z) * unit, width * unit);
  }
};

struct FillHip5 {
  Typed to;
  u64 pattern;
  u32 pattern_units;
  u64 offset, repeats;
  void run(const Launch&) const {
    const u64 size = u64{pattern_units} << to.shift();
    fill(to.at(offset), repeats * size, pattern_at(pattern, size));
  }
};

struct FillHip6 {
  u64 to, pattern;
  u32 pattern_units, unit;
  u64 end;
  void run(const Launch&) const { fill(to, end - to, pattern_at(pattern, u64{pattern_units} * unit)); }
};

// The arguments repeat the pattern as values of several widths, which take 2 or 4 words, and are not used
// here.
template <size_t value_words>
struct FillUnaligned {
  u64 to, pattern;
  std::array<u64, value_words + 3> values_and_tiles;
  u64 pattern_size, tail_offset;
  std::array<u64, 4> parts;
  u16 head, body, body_tail, tail;
  void run(const Launch&) const { fill(to, tail_offset + tail, pattern_at(pattern, pattern_size)); }
};

// The first form of fillBufferUnAligned does not give the pattern's size. The 16-byte `tile` holds the
// pattern repeated, so that is used instead.
struct FillUnalignedByCounts {
  u64 to, pattern;
  u32 body_value;
  alignas(16) std::array<char, 16> tile;
  u64 tiles, passes, stride;
  u16 body, body_tail, head, tail;
  void run(const Launch&) const {
    fill(to, head + u64{4} * (body + body_tail) + tile.size() * tiles + tail, {tile.data(), tile.size()});
  }
};

// Each work item within the width writes the pattern once.
struct Fill2D {
  Typed to;
  u64 pattern;
  u32 pattern_units;
  u64 offset, width, height, pitch;
  void run(const Launch& launch) const {
    const std::string_view bytes = pattern_at(pattern, u64{pattern_units} << to.shift());
    for (u64 y = 0; y < std::min<u64>(height, launch.grid[1]); ++y)
      fill(to.at(offset + y * pitch), std::min<u64>(width, launch.grid[0]) << to.shift(), bytes);
  }
};

// Only one of the two addresses is set.
struct StreamValue {
  u64 address_32, address_64, value;

  u64 read() const {
    return address_32 != 0 ? std::atomic_ref(at<u32>(address_32)).load()
                           : std::atomic_ref(at<u64>(address_64)).load();
  }
};

// A `sign` of 0 writes the value, 1 adds it, and -1 subtracts it.
template <int sign>
struct StreamWrite : StreamValue {
  void run(const Launch&) const {
    const u64 result = sign == 0 ? value : read() + sign * value;
    if (address_32 != 0) std::atomic_ref(at<u32>(address_32)) = result;
    if (address_32 == 0) std::atomic_ref(at<u64>(address_64)) = result;
  }
};

struct StreamWait : StreamValue {
  u64 test, mask;
  bool run(const Launch&) const {
    const u64 width = address_32 != 0 ? 0xffffffff : ~u64{0};
    const u64 found = read() & mask;
    const u64 wanted = value & width;
    return std::array{found >= wanted, found == wanted, (found & wanted) != 0,
                      (~(found | wanted) & mask & width) != 0}
        .at(test & 3);
  }
};

// These kernels prepare memory that only other kernels read, so there is nothing to do.
struct Preparation {
  void run(const Launch&) const {}
};

template <class Arguments>
Blit run(const Launch& launch) {
  Arguments arguments{};
  if constexpr (!std::is_empty_v<Arguments>)
    std::copy_n(bytes_at(launch.arguments, sizeof arguments), sizeof arguments,
                reinterpret_cast<char*>(&arguments));
  if constexpr (std::is_void_v<decltype(arguments.run(launch))>) {
    arguments.run(launch);
    return Blit::done;
  } else {
    return arguments.run(launch) ? Blit::done : Blit::waiting;
  }
}

struct Form {
  std::string name;
  // The sizes of the leading arguments. Releases add more after these, which only say how the work is shared
  // out. The first form in the list that fits is used.
  std::vector<u64> sizes;
  Blit (*run)(const Launch&);
};

struct Forms {
  std::vector<Form> list = {
      {"copyBuffer", {8, 8, 8, 8, 8, 4}, run<CopyHip5>},
      {"copyBuffer", {8, 8, 8, 4, 4, 8}, run<Copy>},
      {"copyBufferAligned", {8, 8, 8, 8, 8, 4}, run<CopyAlignedHip5>},
      {"copyBufferBatch", {8, 4, 4}, run<CopyBatch>},
      {"copyBufferRect", {8, 8, 32, 32, 32}, run<CopyBox<false>>},
      {"copyBufferRectAligned", {8, 8, 32, 32, 32}, run<CopyBox<true>>},
      {"fillBufferAligned", {8, 8, 8, 8, 8, 4, 8, 8}, run<FillHip5>},
      {"fillBufferAligned", {8, 8, 4, 4, 8}, run<FillHip6>},
      {"fillBufferAligned2D", {8, 8, 8, 8, 8, 4, 8, 8, 8, 8}, run<Fill2D>},
      {"fillBufferUnAligned", {8, 8, 16, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8}, run<FillUnaligned<4>>},
      {"fillBufferUnAligned", {8, 8, 16, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8}, run<FillUnaligned<2>>},
      {"fillBufferUnAligned", {8, 8, 4, 16, 8, 8, 8, 2, 2, 2, 2}, run<FillUnalignedByCounts>},
      {"streamOpsWrite", {8, 8, 8}, run<StreamWrite<0>>},
      {"streamOpsIncrement", {8, 8, 8}, run<StreamWrite<1>>},
      {"streamOpsDecrement", {8, 8, 8}, run<StreamWrite<-1>>},
      {"streamOpsWait", {8, 8, 8, 8, 8}, run<StreamWait>},
      {"initHeap", {}, run<Preparation>},
      {"gwsInit", {}, run<Preparation>},
  };
};

}  // namespace

Blit run_hip_blit(const Kernel& kernel, const Launch& launch) {
  const std::vector<u64> sizes = argument_sizes(kernel);
  for (const Form& form : the<Forms>().list)
    if (kernel.name == "__amd_rocclr_" + form.name &&
        std::ranges::mismatch(form.sizes, sizes).in1 == form.sizes.end())
      return form.run(launch);
  return Blit::unknown;
}

// The HSA runtime's three kernels are bare machine code without names, so their arguments tell them apart. A
// copy has (from, to) pairs that cut it into phases, and a fill has three addresses and a value. Each ends
// with the number of work items.
bool run_runtime_blit(const Launch& launch) {
  const auto word = [&](u64 index) { return at<u64>(launch.arguments + index * 8); };
  const auto has_count_at = [&](u64 offset) { return at<u32>(launch.arguments + offset) == launch.grid[0]; };
  const bool is_copy = word(0) - word(1) == word(2) - word(3);
  const u64 last_pair = (word(0) - word(1)) % 4 == 0 ? 8 : 4;
  if (is_copy && has_count_at((last_pair + 2) * 8)) {
    copy(word(1), word(0), word(last_pair) - word(0));
  } else if (!is_copy && word(0) <= word(1) && word(1) <= word(2) && has_count_at(28)) {
    fill(word(0), word(2) - word(0), pattern_at(launch.arguments + 24, 4));
  } else {
    return false;
  }
  return true;
}

}  // namespace rockpack::stand_in
