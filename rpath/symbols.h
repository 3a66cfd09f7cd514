#pragma once

#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

struct DynamicSymbol {
  std::string name;
  std::string version;  // Empty if it has none.
  std::string library;  // For a versioned import: the library that defines the version.
  bool weak = false;
  bool default_version = true;  // name@@version rather than name@version.
};

struct DynamicSymbols {
  std::vector<DynamicSymbol> imports;
  std::vector<DynamicSymbol> exports;
};

// Works without section headers.
DynamicSymbols read_symbols(const Content& content, const std::string& file);
// The same imports, without the cost of the exports.
std::vector<DynamicSymbol> read_imports(const Content& content, const std::string& file);

// Whether it exports the function by which Python starts the extension module of this name, given without its
// package. The default stands for any module.
bool has_module_entry_point(const Content& content, const std::string& file, const std::string& module = "*");

// Returns other names as they are.
std::string demangle(const std::string& name);

}  // namespace rockpack
