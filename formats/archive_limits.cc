#include "formats/archive_limits.h"

#include <fmt/core.h>
#include <openssl/asn1.h>

#include "base/digest.h"
#include "base/error.h"
#include "base/little_endian.h"
#include "base/text.h"
#include "formats/unpack.h"

namespace rockpack {
namespace {

constexpr size_t longest_path = 4095;

bool is_printable_utf8(std::string_view text) {
  while (!text.empty()) {
    unsigned long character = 0;
    const int length = UTF8_getc(reinterpret_cast<const unsigned char*>(text.data()),
                                 static_cast<int>(text.size()), &character);
    if (length <= 0 || character < 0x20 || (character >= 0x7f && character < 0xa0)) return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace

void require_within_limits(const std::string& origin, uint64_t entries, uint64_t unpacked_bytes) {
  if (entries > most_archive_entries)
    throw Error(fmt::format("{} has more entries than the limit of {}", origin, most_archive_entries));
  if (unpacked_bytes > most_unpacked_bytes)
    throw Error(
        fmt::format("{} unpacks to more than the limit of {}", origin, format_size(most_unpacked_bytes)));
}

void MemberPaths::add(const std::string& path) {
  if (path.empty() || path.ends_with('/') || !is_contained_path(path))
    throw Error(fmt::format("the path '{}' escapes the archive or names no file", path));
  if (path.size() > longest_path)
    throw Error(fmt::format("the path {} is longer than {} bytes", path, longest_path));
  if (!is_printable_utf8(path))
    throw Error(
        Diagnostic{.message = fmt::format("the path {} is not printable UTF-8", percent_encode(path, "/ ")),
                   .help = "rename the file, since installers refuse such names"});
  const std::string digest = sha256(path);
  if (!digests_.emplace(little_endian_at(digest, 0, 8), little_endian_at(digest, 8, 8)).second)
    throw Error("two files would have the path " + path);
}

}  // namespace rockpack
