// Versions and version specifiers as Python packages have them (PEP 440), and conda's own spelling.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rockpack {

struct Version {
  struct PreRelease {
    std::string phase;  // "a", "b" or "rc"
    uint64_t number = 0;
    auto operator<=>(const PreRelease&) const = default;
  };

  uint64_t epoch = 0;
  std::vector<uint64_t> release;
  std::optional<PreRelease> pre;
  std::optional<uint64_t> post;
  std::optional<uint64_t> dev;
  std::vector<std::string> local;  // Lower case; numbers have no leading zeros.

  bool is_prerelease() const { return pre || dev; }
};

std::weak_ordering operator<=>(const Version& one, const Version& other);
// 1.0 equals 1.0.0.
bool operator==(const Version& one, const Version& other);

std::optional<Version> try_parse_version(std::string_view text);
// Throws a usage error that shows what a version looks like.
Version parse_version(std::string_view text);
// The normal form.
std::string to_string(const Version& version);
std::string normalize_version(std::string_view text);

// The first two numbers of a version, which are all that matters for glibc and HIP.
struct MajorMinor {
  int major = 0;
  int minor = 0;

  auto operator<=>(const MajorMinor&) const = default;
};

// Parses text that begins like "6.2" or "6", and ignores the rest.
std::optional<MajorMinor> parse_major_minor(std::string_view text);
std::string to_string(MajorMinor version);

// One clause, such as ">=1.2" or "==3.*".
struct Specifier {
  std::string comparison;  // ~= == != <= >= < > ===
  std::string version;     // As written, with its ".*" if it has one.
};

// ">=1.2, !=1.5". Empty text has no clauses. Throws if it is malformed.
std::vector<Specifier> parse_specifiers(std::string_view text);
std::string to_string(const std::vector<Specifier>& specifiers);
// Pre-releases match like any other version.
bool satisfies(const Version& version, const std::vector<Specifier>& specifiers);

// 7.12.0.dev0 becomes 7.12.0dev0, which conda orders before 7.12.0rc1 as Python does. Throws a usage error if
// conda cannot hold it: over 64 characters, or a run of digits above 2147483647.
std::string to_conda_version(const Version& version);

}  // namespace rockpack
