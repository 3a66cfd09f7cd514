// A wheel as it lies on disk: its name, its metadata and its members.
#pragma once

#include <string>
#include <vector>

#include "formats/zip_reader.h"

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
std::string to_file_name(const WheelName& name);

// Lower case, with each run of `-_.` as one `separator`: `-` in indexes and `_` in file names.
std::string normalize_project_name(std::string_view name, char separator = '-');

struct WheelFile {
  WheelName name;
  std::string dist_info;           // The folder's name as the archive spells it.
  std::string data_folder;         // Likewise for `.data`, whether or not there is one.
  std::vector<ZipMember> members;  // Each expects the digest that RECORD gives it.
  // Where RECORD and the archive disagree in names or sizes.
  std::vector<std::string> record_problems;
};

WheelFile read_wheel(const fs::path& path);

}  // namespace rockpack
