#include "runtime/probe/fat_binaries.h"

#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace rockpack::probe {
namespace {

constexpr std::string_view fat_binary_magic = "\x50\xed\x55\xba";
// A fat binary and each image in it begin with a header, which gives its own size and that of what follows.
constexpr size_t fat_header_size_offset = 6;
constexpr size_t image_header_size_offset = 4;
constexpr size_t body_size_offset = 8;
constexpr size_t smallest_header = 16;

// Takes a header and its body off the front of `bytes`, and returns the body.
std::string_view take_body(std::string_view& bytes, size_t header_size_offset) {
  uint16_t header_size = 0;
  uint64_t body_size = 0;
  if (bytes.size() >= smallest_header) {
    std::memcpy(&header_size, &bytes[header_size_offset], sizeof header_size);
    std::memcpy(&body_size, &bytes[body_size_offset], sizeof body_size);
  }
  if (header_size < smallest_header || header_size > bytes.size() || body_size > bytes.size() - header_size)
    throw std::runtime_error("a fat binary is cut short");
  const std::string_view body = bytes.substr(header_size, body_size);
  bytes.remove_prefix(header_size + body_size);
  return body;
}

// Each function of a compiled image has a section .text.NAME. PTX and compressed images are taken to have
// functions.
bool has_functions(std::string_view images) {
  while (!images.empty()) {
    const std::string_view image = take_body(images, image_header_size_offset);
    if (!image.starts_with("\177ELF") || image.find(".text.") != image.npos) return true;
  }
  return false;
}

}  // namespace

std::vector<const void*> fat_binaries_with_code(std::string_view section) {
  std::vector<const void*> found;
  // The linker may have put padding between them.
  for (size_t start = 0; (start = section.find(fat_binary_magic)) != section.npos;) {
    section.remove_prefix(start);
    const void* fat_binary = section.data();
    if (has_functions(take_body(section, fat_header_size_offset))) found.push_back(fat_binary);
  }
  return found;
}

}  // namespace rockpack::probe
