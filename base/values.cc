#include "base/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace rockpack {
namespace {

using Units = std::map<std::string, double>;

[[noreturn]] void refuse(const std::string& text, std::string_view kind, std::string help) {
  throw Error(Diagnostic{.message = fmt::format("'{}' is not {}", text, kind), .help = std::move(help)},
              ExitCode::usage);
}

// Takes one number and its unit off the front of `rest`.
std::optional<double> take_quantity(std::string_view& rest, const Units& units) {
  if (rest.empty() || rest.front() == '-') return std::nullopt;
  double number = 0;
  const auto [end, error] =
      std::from_chars(rest.data(), rest.data() + rest.size(), number, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  rest = trim(rest.substr(end - rest.data()));
  const size_t length = std::min(rest.find_first_of("0123456789 "), rest.size());
  const auto unit = units.find(to_lower(rest.substr(0, length)));
  rest = trim(rest.substr(length));
  if (unit == units.end()) return std::nullopt;
  return number * unit->second;
}

// "1h30m" is the sum of its parts.
std::optional<double> sum_of_quantities(const std::string& text, const Units& units) {
  double total = 0;
  size_t parts = 0;
  for (std::string_view rest = trim(text); !rest.empty(); ++parts) {
    const std::optional<double> part = take_quantity(rest, units);
    // The 30 of "1h30" could be minutes or seconds.
    if (!part || (parts > 0 && std::isdigit(static_cast<unsigned char>(trim(text).back())) != 0))
      return std::nullopt;
    total += *part;
  }
  return total;
}

// Returns the text between the quote at `at` and its closing quote, and leaves `at` on the closing quote.
std::string take_quoted(const std::string& text, size_t& at) {
  const char quote = text[at];
  std::string quoted;
  for (++at; at < text.size() && text[at] != quote; ++at) {
    const bool escapes = quote == '"' && text[at] == '\\' && text.find_first_of("\"\\$`", at + 1) == at + 1;
    quoted += text[escapes ? ++at : at];
  }
  if (at == text.size()) refuse(text, "a whole command", fmt::format("close the {} quote", quote));
  return quoted;
}

}  // namespace

std::chrono::milliseconds parse_duration(const std::string& text) {
  static const Units units = {{"", 1e3},        {"ms", 1},      {"s", 1e3},     {"sec", 1e3},
                              {"seconds", 1e3}, {"m", 6e4},     {"min", 6e4},   {"minutes", 6e4},
                              {"h", 36e5},      {"hour", 36e5}, {"hours", 36e5}};
  constexpr double year = 365 * 24 * 36e5;
  const double total = sum_of_quantities(text, units).value_or(0);
  if (total < 1 || total > year)
    refuse(text, "a duration", "write seconds, or use units: 90s, 10m, 1h30m; from 1ms up to a year");
  return std::chrono::milliseconds(std::llround(total));
}

std::chrono::seconds parse_age(const std::string& text) {
  // An age that is shorter than the user meant deletes things. So a bare number is refused, and so is "m",
  // which the user might intend as months.
  constexpr double day = 24 * 3600;
  static const Units units = {
      {"s", 1},           {"seconds", 1},   {"min", 60},         {"minutes", 60},
      {"h", 3600},        {"hour", 3600},   {"hours", 3600},     {"d", day},
      {"day", day},       {"days", day},    {"w", 7 * day},      {"week", 7 * day},
      {"weeks", 7 * day}, {"y", 365 * day}, {"year", 365 * day}, {"years", 365 * day}};
  const std::optional<double> total = sum_of_quantities(text, units);
  if (trim(text).empty() || !total || *total > 1000 * 365 * day)
    refuse(text, "an age", "write a number with one of the units s, min, h, d, w and y, such as 30d");
  return std::chrono::seconds(std::llround(*total));
}

uint64_t parse_size(const std::string& text) {
  static const Units units = {{"", 1},         {"b", 1},    {"k", 1e3},      {"kb", 1e3},    {"kib", 0x1p10},
                              {"m", 1e6},      {"mb", 1e6}, {"mib", 0x1p20}, {"g", 1e9},     {"gb", 1e9},
                              {"gib", 0x1p30}, {"t", 1e12}, {"tb", 1e12},    {"tib", 0x1p40}};
  std::string_view rest = trim(text);
  const std::optional<double> bytes = take_quantity(rest, units);
  if (!bytes || !rest.empty() || *bytes > 1e18)
    refuse(text, "a size", "write bytes, or use a unit: 500 MB, 1.5 GB, 2 GiB");
  return std::llround(*bytes);
}

int64_t parse_integer(const std::string& text) {
  const bool hex = text.starts_with("0x");
  const char* const last = text.data() + text.size();
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data() + (hex ? 2 : 0), last, number, hex ? 16 : 10);
  if (error != std::errc() || end != last) refuse(text, "a whole number", "write digits only, such as 12");
  return number;
}

bool parse_boolean(const std::string& text) {
  const std::string word = to_lower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  refuse(text, "true or false", "write true or false");
}

double parse_share(const std::string& text) {
  std::string_view rest = trim(text);
  const std::optional<double> share = take_quantity(rest, {{"", 1}, {"%", 0.01}});
  // A bare 5 could be 5% or five times.
  if (!share || !rest.empty() || (*share >= 1 && !trim(text).ends_with('%')))
    refuse(text, "a share", "write a percentage such as 5%, or a fraction below 1 such as 0.05");
  return *share;
}

size_t parse_choice(const std::string& text, const std::vector<std::string>& choices) {
  for (size_t i = 0; i < choices.size(); ++i) {
    if (to_lower(choices[i]) == to_lower(text)) return i;
  }
  const std::string nearest = nearest_spelling(text, choices);
  refuse(text, "one of: " + join(choices, ", "),
         nearest.empty() ? "" : fmt::format("did you mean {}?", nearest));
}

std::string shell_word(const std::string& text) {
  const bool is_plain = !text.empty() && percent_encode(text, "/:+%,@=") == text;
  return is_plain ? text : "'" + replace_all(text, "'", "'\\''") + "'";
}

std::vector<std::string> split_command(const std::string& text) {
  const std::string line(trim(text));
  std::vector<std::string> words;
  bool in_word = false;
  const auto append = [&](const std::string& part) {
    if (!in_word) words.emplace_back();
    in_word = true;
    words.back() += part;
  };
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter == ' ' || letter == '\t') {
      in_word = false;
    } else if (letter == '\'' || letter == '"') {
      append(take_quoted(line, at));
    } else if (letter == '\\' && at + 1 < line.size()) {
      if (line[++at] != '\n') append({line[at]});
    } else if (std::string_view("|&;<>`\n").find(letter) != std::string_view::npos) {
      refuse(line, "a single command", "no shell runs it: quote the character, or write sh -c '...'");
    } else {
      append({letter});
    }
  }
  return words;
}

}  // namespace rockpack
