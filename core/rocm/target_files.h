// Files whose names say which GPU they are for.
#pragma once

#include <string>
#include <vector>

#include "core/model/rules.h"

namespace rockpack {

// The last component of a path. Empty for a path with a final slash.
std::string file_name_of(const std::string& path);

// The known targets in a file's name or, failing that, the one that a folder above it is named after.
std::vector<std::string> targets_in_path(const std::string& path, const Rules& rules);

// The folder that holds this file and its counterparts for other targets, with a final slash. If the file
// lies below a folder that is named after a target, this is the parent of that folder.
std::string folder_of_all_targets(const std::string& path, const Rules& rules);

// Whether `path` lies in what the rule lists as its library's data.
bool is_data_of(const LibraryRule& rule, const std::string& path);

// Whether a file that is named for a target is data that ROCm picks by that name, and not a source file or
// anything else that happens to mention one.
bool is_target_data(const std::string& path, const Rules& rules);

// Whether it is optional data that only adds speed, such as MIOpen's databases.
bool is_tuning_data(const std::string& path);

}  // namespace rockpack
