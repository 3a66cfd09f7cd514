#include "formats/version.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <tuple>

#include "base/error.h"
#include "base/text.h"

namespace rockpack {
namespace {

constexpr std::string_view digits = "0123456789";

bool is_number(std::string_view text) { return text.find_first_not_of(digits) == std::string_view::npos; }

// Each take_ function removes what it recognises from the front of `text`, or leaves `text` alone.
bool take(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

void take_separator(std::string_view& text) {
  if (text.find_first_of("-_.") == 0) text.remove_prefix(1);
}

std::optional<uint64_t> take_number(std::string_view& text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.begin());
  return number;
}

std::optional<uint64_t> take_number_after(std::string_view& text, std::string_view separator) {
  std::string_view rest = text;
  const auto number = take(rest, separator) ? take_number(rest) : std::nullopt;
  if (number) text = rest;
  return number;
}

// A word with optional separators around it and an optional number: ".post-1", "rc".
std::optional<uint64_t> take_suffix(std::string_view& text, std::initializer_list<std::string_view> words) {
  std::string_view rest = text;
  take_separator(rest);
  if (std::ranges::none_of(words, [&](std::string_view word) { return take(rest, word); }))
    return std::nullopt;
  take_separator(rest);
  const uint64_t number = take_number(rest).value_or(0);
  text = rest;
  return number;
}

std::optional<Version::PreRelease> take_pre_release(std::string_view& text) {
  if (const auto number = take_suffix(text, {"alpha", "a"})) return {{"a", *number}};
  if (const auto number = take_suffix(text, {"beta", "b"})) return {{"b", *number}};
  if (const auto number = take_suffix(text, {"preview", "pre", "rc", "c"})) return {{"rc", *number}};
  return std::nullopt;
}

bool parse_local(std::string_view text, std::vector<std::string>& parts) {
  parts = split(text, "-_.");
  if (parts.empty() || join(parts, ".").size() != text.size()) return false;
  for (std::string& part : parts) {
    if (part.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz") != std::string::npos) return false;
    if (is_number(part)) part.erase(0, std::min(part.find_first_not_of('0'), part.size() - 1));
  }
  return true;
}

// A tuple that sorts as PEP 440 orders versions.
auto order_key(const Version& version) {
  std::vector<uint64_t> release = version.release;
  while (!release.empty() && release.back() == 0) release.pop_back();
  // A bare .dev comes before every pre-release, and a final release after them.
  const int stage = version.pre ? 1 : (version.dev && !version.post ? 0 : 2);
  // Numbers sort after words. They can be of any length, so a longer one is the greater.
  std::vector<std::pair<size_t, std::string>> local;
  for (const std::string& part : version.local) local.emplace_back(is_number(part) ? part.size() : 0, part);
  return std::tuple(version.epoch, release, stage, version.pre, version.post, !version.dev, version.dev,
                    local);
}

Version without_local(Version version) {
  version.local.clear();
  return version;
}

bool starts_with_release(const Version& version, uint64_t epoch, const std::vector<uint64_t>& prefix) {
  std::vector<uint64_t> release = version.release;
  release.resize(prefix.size());
  return version.epoch == epoch && release == prefix;
}

bool is_equal(const Version& version, std::string_view wanted) {
  if (wanted.ends_with(".*")) {
    const Version prefix = parse_version(wanted.substr(0, wanted.size() - 2));
    return starts_with_release(version, prefix.epoch, prefix.release);
  }
  const Version exact = parse_version(wanted);
  return (exact.local.empty() ? without_local(version) : version) == exact;
}

// "<2" is not met by a pre-release of 2.
bool is_below(const Version& version, Version bound) {
  if (!bound.is_prerelease()) bound.dev = 0;
  return version < bound;
}

// ">2" is not met by a post-release of 2.
bool is_above(const Version& version, const Version& bound) {
  Version released = version;
  if (released.post && !bound.post) released.post = released.dev = std::nullopt;
  return version > bound && released != bound;
}

bool meets(const Version& version, const Specifier& specifier) {
  const std::string& comparison = specifier.comparison;
  if (comparison == "===") return to_string(version) == to_lower(specifier.version);
  if (comparison == "==") return is_equal(version, specifier.version);
  if (comparison == "!=") return !is_equal(version, specifier.version);
  const Version bare = without_local(version);
  const Version bound = parse_version(specifier.version);
  if (comparison == "<") return is_below(bare, bound);
  if (comparison == ">") return is_above(bare, bound);
  if (comparison == "<=") return bare <= bound;
  if (comparison == ">=") return bare >= bound;
  // What is left is "~=", which allows only the last number to grow.
  return bare >= bound &&
         starts_with_release(bare, bound.epoch, {bound.release.begin(), std::prev(bound.release.end())});
}

bool is_well_formed(const Specifier& specifier) {
  if (specifier.comparison == "===") return !specifier.version.empty();
  const bool is_equality = specifier.comparison == "==" || specifier.comparison == "!=";
  const bool is_prefix = specifier.version.ends_with(".*");
  const auto version =
      try_parse_version(specifier.version.substr(0, specifier.version.size() - (is_prefix ? 2 : 0)));
  if (!version) return false;
  if (is_prefix) return is_equality && !version->is_prerelease() && !version->post && version->local.empty();
  if (specifier.comparison == "~=" && version->release.size() < 2) return false;
  return is_equality || version->local.empty();
}

}  // namespace

std::weak_ordering operator<=>(const Version& one, const Version& other) {
  return order_key(one) <=> order_key(other);
}

bool operator==(const Version& one, const Version& other) { return std::is_eq(one <=> other); }

std::optional<Version> try_parse_version(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  std::string_view rest = lower;
  take(rest, "v");
  Version version;
  auto number = take_number(rest);
  if (number && take(rest, "!")) {
    version.epoch = *number;
    number = take_number(rest);
  }
  if (!number) return std::nullopt;
  for (; number; number = take_number_after(rest, ".")) version.release.push_back(*number);
  version.pre = take_pre_release(rest);
  version.post = take_number_after(rest, "-");
  if (!version.post) version.post = take_suffix(rest, {"post", "rev", "r"});
  version.dev = take_suffix(rest, {"dev"});
  if (take(rest, "+") ? !parse_local(rest, version.local) : !rest.empty()) return std::nullopt;
  return version;
}

Version parse_version(std::string_view text) {
  if (auto version = try_parse_version(text)) return std::move(*version);
  throw Error({.message = fmt::format("'{}' is not a version", text),
               .help = "versions follow PEP 440, as do 1.2.0, 7.12.0rc1 and 7.12.0.dev0+gab23b96"},
              ExitCode::usage);
}

std::string to_string(const Version& version) {
  std::vector<std::string> release;
  for (const uint64_t number : version.release) release.push_back(std::to_string(number));
  std::string text = (version.epoch == 0 ? "" : fmt::format("{}!", version.epoch)) + join(release, ".");
  if (version.pre) text += fmt::format("{}{}", version.pre->phase, version.pre->number);
  if (version.post) text += fmt::format(".post{}", *version.post);
  if (version.dev) text += fmt::format(".dev{}", *version.dev);
  if (!version.local.empty()) text += "+" + join(version.local, ".");
  return text;
}

std::string normalize_version(std::string_view text) { return to_string(parse_version(text)); }

std::optional<MajorMinor> parse_major_minor(std::string_view text) {
  MajorMinor version;
  const auto [rest, failure] = std::from_chars(text.begin(), text.end(), version.major);
  if (failure != std::errc()) return std::nullopt;
  if (rest != text.end() && *rest == '.') std::from_chars(rest + 1, text.end(), version.minor);
  return version;
}

std::string to_string(MajorMinor version) { return fmt::format("{}.{}", version.major, version.minor); }

std::vector<Specifier> parse_specifiers(std::string_view text) {
  constexpr std::array comparisons{"===", "~=", "==", "!=", "<=", ">=", "<", ">"};
  std::vector<Specifier> specifiers;
  for (const std::string& clause : split(text, ",")) {
    std::string_view rest = trim(clause);
    if (rest.empty()) continue;
    const auto* found = std::ranges::find_if(comparisons, [&](const char* each) { return take(rest, each); });
    if (found != comparisons.end()) specifiers.push_back({*found, std::string(trim(rest))});
    if (found == comparisons.end() || !is_well_formed(specifiers.back())) {
      throw Error({.message = fmt::format("'{}' is not a version specifier", trim(clause)),
                   .help = "write a comparison and a version, such as >=1.2, ==3.* or ~=2.1"});
    }
  }
  return specifiers;
}

std::string to_string(const std::vector<Specifier>& specifiers) {
  std::vector<std::string> clauses;
  for (const Specifier& specifier : specifiers) clauses.push_back(specifier.comparison + specifier.version);
  return join(clauses, ",");
}

bool satisfies(const Version& version, const std::vector<Specifier>& specifiers) {
  return std::ranges::all_of(specifiers, [&](const Specifier& each) { return meets(version, each); });
}

std::string to_conda_version(const Version& version) {
  constexpr size_t longest_version = 64;
  constexpr uint64_t largest_number = 2147483647;
  std::string text = to_string(version);
  // Only ".dev" loses its dot. Without one, 1.0.post1 would come after 1.0.1.
  if (version.dev) text.erase(text.find(".dev"), 1);
  if (text.size() > longest_version) {
    throw Error(
        {.message = fmt::format("the version {} is longer than conda's {} characters", text, longest_version),
         .help = "shorten it, for example to 12 digits of a commit hash"},
        ExitCode::usage);
  }
  for (const std::string& run : split(text, "abcdefghijklmnopqrstuvwxyz.+!")) {
    if (std::strtoull(run.c_str(), nullptr, 10) <= largest_number) continue;
    throw Error(
        {.message = fmt::format("conda cannot hold the version {}: its run of digits {} is above {}", text,
                                run, largest_number),
         .help =
             "cut a long date with a dot, as in +20260101.1200, or use at most 9 digits of a commit hash"},
        ExitCode::usage);
  }
  return text;
}

}  // namespace rockpack
