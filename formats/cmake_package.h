// The files by which CMake's find_package() knows an installed package.
#pragma once

#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

// "hip" of lib/cmake/hip/hip-config.cmake or of hipConfig.cmake, in lower case. Empty for any other file.
std::string cmake_package_of(const std::string& path);

struct CMakeDependency {
  std::string name;
  bool is_certain = true;  // False if the call is under a condition that only CMake can decide.
};

// The find_dependency() calls of a file, without those that can never be reached on Linux. Find modules, and
// files that are not CMake's, have none.
std::vector<CMakeDependency> cmake_dependencies_of(const std::string& path, const Content& content);

}  // namespace rockpack
