#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "formats/split_code.h"
#include "tests/fuzz/targets.h"

// The loader's names are C's, and would clash with ours.
namespace loader {
extern "C" {
#include "runtime/device/join.h"
}
}  // namespace loader

namespace rockpack::fuzz {
namespace {

// With the same part twice, and a GPU that has no code.
std::string joined_bundle(const loader::Part& part) {
  const loader::Part parts[] = {part, part};
  const loader::Gpus unserved{.names = {"gfx1036"}, .count = 1};
  const loader::Joined joined = loader::join_parts(parts, 2, &unserved);
  if (joined.bytes == nullptr) return "";
  std::string bytes(reinterpret_cast<const char*>(joined.bytes), joined.size);
  munmap(joined.bytes, joined.size);
  return bytes;
}

}  // namespace

void fuzz_code_file(const std::string& input) {
  // A copy of its exact size lets the sanitizer see a read past its end.
  const auto bytes = std::make_unique<unsigned char[]>(input.size());
  std::ranges::copy(input, bytes.get());
  static const int descriptor = memfd_create("input", 0);
  require(
      ftruncate(descriptor, 0) == 0 && pwrite(descriptor, input.data(), input.size(), 0) == std::ssize(input),
      "the input can be mapped");
  const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  const loader::CodeFile file{bytes.get(), input.size(), path.c_str()};
  const std::string build(build_name_length, '0');
  const bool is_taken = loader::fault_of(&file, build.c_str()) == nullptr;

  std::map<uint64_t, std::string> joined;
  constexpr uint64_t most_joined = 8;
  loader::Part part{};
  for (uint64_t number = 0; is_taken && number < most_joined; ++number) {
    if (!loader::find_part(&file, number, &part)) continue;
    loader::serves_every_mode(&part);
    joined[number] = joined_bundle(part);
  }

  const Content content = Content::of_bytes(input);
  if (!is_code_file(content)) return;
  const CodeFile read = read_code_file(content, "input");
  require(is_taken || read.build != build, "the loader takes a file that rockpack does");
  for (const auto& [number, bundle] : read.bundles) {
    if (bundle.compression || !joined.contains(number) || joined[number].empty()) continue;
    for (const BundleEntry& entry : bundle.entries)
      require(joined[number].find(entry.payload.text()) != std::string::npos,
              "a joined bundle has the same code");
  }
}

}  // namespace rockpack::fuzz
