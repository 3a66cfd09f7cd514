// The files by which CMake's find_package() knows an installed package.
#pragma once

#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

// The package that a config file is for, in lower case: "hip" for lib/cmake/hip/hip-config.cmake or for
// hipConfig.cmake. Empty for any other file.
std::string cmake_package_of(const std::string& path);

struct CMakeDependency {
  std::string name;
  bool is_certain = true;  // False if the call is under a condition that only CMake can decide.
};

// The find_dependency() calls in a file, leaving out those that can never be reached on Linux. The result is
// empty for Find modules, and for files whose names do not end in .cmake.
std::vector<CMakeDependency> cmake_dependencies_of(const std::string& path, const Content& content);

}  // namespace rockpack
