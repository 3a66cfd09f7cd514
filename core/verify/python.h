// The interpreters that a package can be tried with.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

struct Python {
  std::string version;  // "3.11", or "3.13t" without the GIL.
  fs::path executable;  // Of its environment, which may be a virtual one.
  fs::path base_prefix;
  fs::path modules;  // The standard library's extension modules.
  std::vector<fs::path> site_folders;
};

// `wanted` is as Package::python.
bool python_suits(const std::string& version, const std::string& wanted);

// `chosen` if there is one, whether or not it suits, and a usage error if it does not run. Otherwise the
// first on PATH that suits. Answers are remembered.
std::optional<Python> find_python(const std::string& wanted, const fs::path& chosen);

// The top-level files and folders of the distributions that `names` need, by normalized name.
std::map<std::string, std::vector<fs::path>> locate_distributions(const Python& python,
                                                                  const std::vector<std::string>& names);

}  // namespace rockpack
