// CPU stand-ins for the built-in kernels behind hipMemcpy and hipMemset.
// HIP keeps these kernels' names across releases but changes their arguments, so each stand-in
// is chosen by name and argument sizes together.
#include "loader.h"

namespace nullgpu {
namespace {

void repeat(char* to, const char* end, const char* pattern, size_t pattern_size) {
  for (; to < end; to += pattern_size) std::memcpy(to, pattern, pattern_size);
}

struct CopyHip5 {
  char *from, *to;
  uint64_t from_offset, to_offset, words;  // The last word holds only `tail` bytes.
  uint32_t tail;
  void run() const { std::memmove(to + to_offset, from + from_offset, (words - 1) * 4 + tail); }
};

struct CopyHip6 {
  char *from, *to;
  uint64_t size;
  void run() const { std::memmove(to, from, size); }
};

// Only one of `typed` is set; typed[i] means that sizes are in units of 2^i bytes.
struct FillHip5 {
  char *typed[4], *pattern;
  uint32_t pattern_units;
  uint64_t offset, repeats;
  void run() const {
    for (int i = 0; i < 4; ++i)
      if (char* to = typed[i])
        repeat(to + (offset << i), to + ((offset + repeats * pattern_units) << i), pattern,
               pattern_units << i);
  }
};

struct FillHip6 {
  char *to, *pattern;
  uint32_t pattern_units, unit;
  char* end;
  void run() const { repeat(to, end, pattern, pattern_units * unit); }
};

template <class Arguments>
void run(const void* kernel_arguments) {
  Arguments arguments;
  std::memcpy(&arguments, kernel_arguments, sizeof arguments);
  arguments.run();
}

}  // namespace

Blit find_blit(const CodeObject& code, const Symbol& kernel) {
  const std::string& name = kernel.name;
  if (name.rfind("__amd_rocclr_", 0) != 0) return find_twin(code, kernel);
  const auto sizes = argument_sizes(code.metadata, name);
  auto is = [&](const std::string& stem, const std::vector<uint64_t>& expected) {
    return name == "__amd_rocclr_" + stem + ".kd" && sizes == expected;
  };
  if (is("copyBuffer", {8, 8, 8, 8, 8, 4})) return run<CopyHip5>;
  if (is("copyBuffer", {8, 8, 8, 4, 4, 8, 4})) return run<CopyHip6>;
  if (is("fillBufferAligned", {8, 8, 8, 8, 8, 4, 8, 8})) return run<FillHip5>;
  if (is("fillBufferAligned", {8, 8, 4, 4, 8, 4})) return run<FillHip6>;
  // HIP 7 adds an argument that only says how the work is shared out.
  if (is("copyBuffer", {8, 8, 8, 4, 4, 8, 4, 4})) return run<CopyHip6>;
  if (is("fillBufferAligned", {8, 8, 4, 4, 8, 4, 4})) return run<FillHip6>;
  return nullptr;
}

}  // namespace nullgpu
