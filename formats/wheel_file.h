// A wheel as it lies on disk: its name, its metadata and its members.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/zip/reader.h"

namespace rockpack {

struct WheelName {
  std::string name;
  std::string version;
  std::string build;  // Empty without a build tag.
  std::vector<std::string> python_tags;
  std::vector<std::string> abi_tags;
  std::vector<std::string> platform_tags;
};

WheelName parse_wheel_name(const std::string& file_name);
// Normalizes the name and the version, and sorts each set of tags.
std::string to_file_name(const WheelName& name);
std::string dist_info_name(const std::string& project, const std::string& version);
// Whether `folder` is that project's .dist-info. Old tools spell the name in any letter case, and with dots.
bool is_dist_info_of(const std::string& folder, const std::string& project);

// Lower case, with each run of `-_.` as one `separator`: `-` in indexes and `_` in file names.
std::string normalize_project_name(std::string_view name, char separator = '-');
inline bool is_same_project(std::string_view one, std::string_view other) {
  return normalize_project_name(one) == normalize_project_name(other);
}

struct RecordRow {
  std::string path;
  std::string algorithm = "sha256";
  std::string digest;  // Raw. Empty for RECORD's own row, which has no size either.
  std::optional<uint64_t> size;
};

// Throws if it is not CSV of three columns.
std::vector<RecordRow> parse_record(std::string_view text);
// One line of RECORD, with its newline.
std::string to_record_line(const RecordRow& row);

struct WheelFile {
  WheelName name;
  std::string dist_info;    // The folder's name as the archive spells it.
  std::string data_folder;  // Likewise for `.data`, whether or not there is one.
  std::vector<ZipMember> members;
  std::vector<std::string> record_problems;
};

// Lists the members and finds the .dist-info and .data folders. It does not check RECORD.
WheelFile open_wheel(const fs::path& path);
// check_record returns a message for each place where RECORD and the archive disagree in names or sizes. It
// hashes nothing itself, but passes each SHA-256 in RECORD to `expect`.
using ExpectDigest = std::function<void(const ZipMember&, const std::string& sha256)>;
std::vector<std::string> check_record(const WheelFile& wheel, const ExpectDigest& expect);
// Opens the wheel and checks RECORD. The digests are checked later: packing a member fails unless it has the
// one that RECORD gives.
WheelFile read_wheel(const fs::path& path);
// The text of a file in .dist-info, such as "METADATA", if the wheel has it.
std::optional<std::string> read_dist_info(const WheelFile& wheel, std::string_view name);

}  // namespace rockpack
