#include "ar.h"

#include <charconv>

namespace deb {
namespace {

constexpr std::string_view magic = "!<arch>\n";
constexpr uint64_t header_size = 60;
constexpr size_t size_offset = 48;
constexpr size_t size_width = 10;

std::string padded(std::string text, size_t width) {
  if (text.size() > width) throw std::runtime_error("a .deb cannot hold a part of 10 GB or more");
  text.resize(width, ' ');
  return text;
}

}  // namespace

sdk::Content join_ar(const sdk::Host& host, const std::vector<sdk::Member>& members, int64_t timestamp) {
  std::vector<sdk::Content> parts{host.bytes(magic)};
  for (const sdk::Member& member : members) {
    const uint64_t size = host.size(member.content);
    parts.push_back(host.bytes(padded(member.path, 16) + padded(std::to_string(timestamp), 12) +
                               padded("0", 6) + padded("0", 6) + padded("100644", 8) +
                               padded(std::to_string(size), size_width) + "`\n"));
    parts.push_back(member.content);
    if (size % 2 == 1) parts.push_back(host.bytes("\n"));
  }
  return host.join(parts);
}

sdk::Content find_in_ar(const sdk::Host& host, sdk::Content archive, std::string_view name) {
  if (host.read(archive, 0, magic.size()) != magic) throw std::runtime_error("it is not a Debian package");
  for (uint64_t offset = magic.size();;) {
    const std::string header = host.read(archive, offset, header_size);
    if (header.size() < header_size) throw std::runtime_error("the package has no " + std::string(name));
    uint64_t size = 0;
    std::from_chars(&header[size_offset], &header[size_offset + size_width], size);
    if (header.starts_with(name)) return host.slice(archive, offset + header_size, size);
    offset += header_size + size + size % 2;
  }
}

}  // namespace deb
