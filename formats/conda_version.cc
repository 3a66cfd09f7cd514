// Conda cuts a version into segments at dots, and each segment into runs of digits and of letters. A segment
// that starts with a letter gains a 0 in front, and whatever is missing counts as 0.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/version.h"

namespace rockpack {
namespace {

constexpr size_t longest_version = 64;
constexpr std::string_view largest_number = "2147483647";
constexpr std::string_view digits = "0123456789";

struct Run {
  enum class Kind { dev, word, number, post };

  Kind kind = Kind::number;
  size_t length = 0;  // Of a number without its leading zeros, so that numbers of any size compare.
  std::string text;

  auto operator<=>(const Run&) const = default;
};

using Segment = std::vector<Run>;

Run number_run(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('0'), text.size()));
  return {Run::Kind::number, text.size(), std::string(text)};
}

Segment parse_segment(std::string_view text) {
  Segment runs;
  while (!text.empty()) {
    const bool is_number = text.find_first_of(digits) == 0;
    const std::string_view run =
        text.substr(0, is_number ? text.find_first_not_of(digits) : text.find_first_of(digits));
    text.remove_prefix(run.size());
    if (is_number) {
      runs.push_back(number_run(run));
      continue;
    }
    if (runs.empty()) runs.emplace_back();
    const Run::Kind kind =
        run == "dev" ? Run::Kind::dev : (run == "post" ? Run::Kind::post : Run::Kind::word);
    runs.push_back({kind, 0, std::string(run)});
  }
  return runs;
}

struct CondaVersion {
  std::vector<Segment> main;  // The epoch comes first.
  std::vector<Segment> local;
};

CondaVersion parse_conda_version(std::string_view given) {
  const auto malformed = [&] { return Error(fmt::format("'{}' is not a conda version", given)); };
  const auto segments_of = [&](std::string_view text) {
    const std::vector<std::string> parts = split(text, "._");
    if (parts.empty() || join(parts, ".").size() != text.size() ||
        text.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz._") != std::string_view::npos)
      throw malformed();
    std::vector<Segment> segments;
    for (const std::string& part : parts) segments.push_back(parse_segment(part));
    return segments;
  };

  std::string text = to_lower(trim(given));
  CondaVersion version;
  if (const size_t plus = text.find('+'); plus != std::string::npos) {
    version.local = segments_of(text.substr(plus + 1));
    text.resize(plus);
  }
  std::string epoch = "0";
  if (const size_t mark = text.find('!'); mark != std::string::npos) {
    epoch = text.substr(0, mark);
    text.erase(0, mark + 1);
    if (epoch.empty() || epoch.find_first_not_of(digits) != std::string::npos) throw malformed();
  }
  // A final underscore is a letter: it puts 1.1_ before 1.1a, as OpenSSL's versions need.
  const bool ends_with_underscore = text.ends_with('_');
  if (ends_with_underscore) text.pop_back();
  version.main = segments_of(text);
  if (ends_with_underscore) version.main.back() = parse_segment(split(text, "._").back() + "_");
  version.main.insert(version.main.begin(), {number_run(epoch)});
  return version;
}

std::weak_ordering compare_segments(std::vector<Segment> one, std::vector<Segment> other) {
  one.resize(std::max(one.size(), other.size()));
  other.resize(one.size());
  for (size_t i = 0; i < one.size(); ++i) {
    one[i].resize(std::max(one[i].size(), other[i].size()));
    other[i].resize(one[i].size());
  }
  return one <=> other;
}

}  // namespace

std::string to_conda_version(const Version& version) {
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
    if (number_run(run) <= number_run(largest_number)) continue;
    throw Error(
        {.message = fmt::format("conda cannot hold the version {}: its run of digits {} is above {}", text,
                                run, largest_number),
         .help =
             "cut a long date with a dot, as in +20260101.1200, or use at most 9 digits of a commit hash"},
        ExitCode::usage);
  }
  return text;
}

std::weak_ordering compare_conda_versions(std::string_view one, std::string_view other) {
  const CondaVersion left = parse_conda_version(one);
  const CondaVersion right = parse_conda_version(other);
  const std::weak_ordering order = compare_segments(left.main, right.main);
  return std::is_eq(order) ? compare_segments(left.local, right.local) : order;
}

}  // namespace rockpack
