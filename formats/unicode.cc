#include "formats/unicode.h"

#include <fmt/core.h>
#include <openssl/asn1.h>

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace rockpack {
namespace {

constexpr std::string_view printable_ranges =
#include "embedded/printable_characters.txt.inc"
    ;

// A sorted list of each printable range's first character and the one after its last. A character is
// printable if an odd number of these bounds are at or below it.
std::vector<char32_t> read_bounds() {
  std::vector<char32_t> bounds;
  for (const std::string& word : split(printable_ranges.substr(printable_ranges.find('\n')), "- \n"))
    bounds.push_back(static_cast<char32_t>(std::stoul(word, nullptr, 16) + bounds.size() % 2));
  return bounds;
}

}  // namespace

std::optional<std::u32string> decode_utf8(std::string_view text) {
  std::u32string characters;
  characters.reserve(text.size());
  while (!text.empty()) {
    unsigned long character = 0;
    const int length = UTF8_getc(reinterpret_cast<const unsigned char*>(text.data()),
                                 static_cast<int>(std::min<size_t>(text.size(), 4)), &character);
    if (length <= 0) return std::nullopt;
    characters += static_cast<char32_t>(character);
    text.remove_prefix(length);
  }
  return characters;
}

bool is_printable(char32_t character) {
  if (character >= ' ' && character <= '~') return true;
  static const std::vector<char32_t> bounds = read_bounds();
  return (std::ranges::upper_bound(bounds, character) - bounds.begin()) % 2 == 1;
}

std::string why_unprintable(std::string_view path) {
  const std::optional<std::u32string> characters = decode_utf8(path);
  std::string fault = "is not UTF-8";
  if (characters) {
    const auto odd = std::ranges::find_if_not(*characters, is_printable);
    if (odd == characters->end()) return "";
    fault = fmt::format("has the unprintable character U+{:04X}", static_cast<uint32_t>(*odd));
  }
  return fmt::format("the path {} {}", percent_encode(path, "/ +"), fault);
}

}  // namespace rockpack
