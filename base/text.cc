#include "base/text.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

namespace rockpack {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t substitution = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({substitution, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  std::array<bool, 256> separates{};
  for (const unsigned char letter : separators) separates[letter] = true;
  for (size_t start = 0; start < text.size();) {
    size_t end = start;
    while (end < text.size() && !separates[static_cast<unsigned char>(text[end])]) ++end;
    if (end > start) parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string replace_whole(std::string text, const std::string& from, const std::string& to) {
  if (from.empty()) return text;
  const auto at = [&](size_t index) { return index < text.size() ? text[index] : '\0'; };
  const auto is_digit = [&](size_t index) { return at(index) >= '0' && at(index) <= '9'; };
  for (size_t start = text.find(from); start != std::string::npos; start = text.find(from, start)) {
    const size_t end = start + from.size();
    const bool joins_before = is_digit(start - 1) || (at(start - 1) == '.' && is_digit(start - 2));
    const bool joins_after =
        std::isalnum(static_cast<unsigned char>(at(end))) != 0 || (at(end) == '.' && is_digit(end + 1));
    if (!joins_before && !joins_after) text.replace(start, from.size(), to);
    start += joins_before || joins_after ? 1 : to.size();
  }
  return text;
}

bool matches_glob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool matches_any_glob(const std::vector<std::string>& patterns, const std::string& text) {
  return std::ranges::any_of(patterns, [&](const std::string& each) { return matches_glob(each, text); });
}

std::string nearest_spelling(std::string_view word, const std::vector<std::string>& candidates) {
  std::string nearest;
  size_t bound = std::max<size_t>(2, word.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const size_t distance = edit_distance(to_lower(word), to_lower(candidate));
    if (distance < bound) {
      bound = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string count_of(size_t count, const std::string& one, const std::string& many) {
  if (count == 1) return "1 " + one;
  return fmt::format("{} {}", count, many.empty() ? one + "s" : many);
}

std::vector<std::string> first_few(std::vector<std::string> items, size_t most) {
  if (items.size() <= most) return items;
  const size_t more = items.size() - most;
  items.resize(most);
  items.push_back(fmt::format("and {} more", more));
  return items;
}

std::string format_size(uint64_t bytes) {
  constexpr std::array units{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 999.5; value /= 1000) ++unit;
  return fmt::format("{:.3g} {}", value, units[unit]);
}

std::string escape_html(std::string_view text) {
  std::string escaped(text);
  for (const auto& [from, to] :
       {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}})
    escaped = replace_all(escaped, from, to);
  return escaped;
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  const std::string plain = std::string("-._~").append(kept);
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0 || plain.find(letter) != std::string::npos) {
      encoded += letter;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string code(text.substr(at, 3));
    const bool is_escape = matches_glob("%[0-9A-Fa-f][0-9A-Fa-f]", code);
    decoded += is_escape ? static_cast<char>(std::stoi(code.substr(1), nullptr, 16)) : text[at];
    if (is_escape) at += 2;
  }
  return decoded;
}

std::string plain_path(const std::string& path) {
  if (path.find("./") == std::string::npos && path.find("//") == std::string::npos && !path.ends_with('/') &&
      !path.ends_with('.'))
    return path;
  std::vector<std::string> parts = split(path, "/");
  std::erase(parts, ".");
  return join(parts, "/");
}

bool is_contained_path(std::string_view path) {
  if (path.empty() || path.front() == '/' || path.find('\0') != std::string_view::npos) return false;
  return path != ".." && !path.starts_with("../") && !path.ends_with("/..") &&
         path.find("/../") == std::string_view::npos;
}

}  // namespace rockpack
