#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rockpack {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// Cuts at any of `separators` and leaves out empty parts.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// Replaces `from`, which is typically a version, except where it continues a number or runs on into a longer
// word or version. So "1.0" is not replaced in "11.0", "1.0.1" or "1.0rc1".
std::string replace_whole(std::string text, const std::string& from, const std::string& to);

// Shell patterns. `*` also matches `/`.
bool matches_glob(const std::string& pattern, const std::string& text);
bool matches_any_glob(const std::vector<std::string>& patterns, const std::string& text);

// The candidate that `word` is most likely a misspelling of, or "" if none is close.
std::string nearest_spelling(std::string_view word, const std::vector<std::string>& candidates);

// "1 file", "2 files"
std::string count_of(size_t count, const std::string& one, const std::string& many = "");
// The first `most` items, followed by "and 3 more" in place of the rest.
std::vector<std::string> first_few(std::vector<std::string> items, size_t most);
// "1.31 GB"
std::string format_size(uint64_t bytes);
std::string escape_html(std::string_view text);
// Encodes all but letters, digits, `-._~` and the characters of `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "");
std::string percent_decode(std::string_view text);

// The path without `.` components, and without doubled or final slashes. It is meant for relative paths.
std::string plain_path(const std::string& path);
// Whether a path from an archive or a config stays inside its folder: relative, with no `..`.
bool is_contained_path(std::string_view path);

}  // namespace rockpack
