#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rockpack {

// The caller keeps `offset + width` within `bytes`.
inline uint64_t little_endian_at(std::string_view bytes, size_t offset, size_t width) {
  uint64_t value = 0;
  for (size_t i = width; i-- > 0;) value = value << 8 | static_cast<uint8_t>(bytes[offset + i]);
  return value;
}

inline void append_little_endian(std::string& bytes, uint64_t value, size_t width) {
  for (size_t i = 0; i < width; ++i) bytes += static_cast<char>(value >> (8 * i));
}

inline std::string little_endian(uint64_t value, size_t width) {
  std::string bytes;
  append_little_endian(bytes, value, width);
  return bytes;
}

}  // namespace rockpack
