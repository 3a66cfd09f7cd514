// The cache is a header, fixed-size entries and their strings, in the machine's own byte order. Before
// glibc 2.32 a table in an older format comes first.
#include "rpath/loader_cache.h"

#include <cstdint>
#include <cstring>

namespace rockpack::elf {
namespace {

constexpr std::string_view magic = "glibc-ld.so.cache1.1";
constexpr size_t header_size = 48;

struct CacheEntry {
  uint32_t flags;
  uint32_t name;  // This and `path` are offsets of strings, from the start of the header.
  uint32_t path;
  uint32_t kernel_version;
  uint64_t cpu_features;
};

}  // namespace

std::multimap<std::string, std::string> parse_loader_cache(std::string_view cache) {
  std::multimap<std::string, std::string> paths;
  const size_t start = cache.find(magic);
  if (start == std::string_view::npos || cache.size() - start < header_size) return paths;
  cache.remove_prefix(start);
  uint32_t count = 0;
  std::memcpy(&count, &cache[magic.size()], sizeof count);
  if (count > (cache.size() - header_size) / sizeof(CacheEntry)) return paths;

  const auto text = [&](size_t at) { return std::string(cache.substr(at, cache.find('\0', at) - at)); };
  for (size_t i = 0; i < count; ++i) {
    CacheEntry entry{};
    std::memcpy(&entry, &cache[header_size + i * sizeof entry], sizeof entry);
    if (entry.cpu_features == 0 && entry.name < cache.size() && entry.path < cache.size())
      paths.emplace(text(entry.name), text(entry.path));
  }
  return paths;
}

}  // namespace rockpack::elf
