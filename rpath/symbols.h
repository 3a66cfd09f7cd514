// Reads the symbols that an ELF file imports and exports, with their versions.
#pragma once

#include <optional>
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

// Whether the file exports the init function of a Python extension module, such as PyInit_NAME. `module` is
// the module's name without its package, and the default matches any module.
bool has_module_entry_point(const Content& content, const std::string& file, const std::string& module = "*");

// The symbols that a GPU code object exports, or none if it is not linked. It is read strictly from front to
// back and never as far as its debug information, so a compressed one is only partly decompressed.
std::optional<std::vector<DynamicSymbol>> read_device_exports(const Content& content,
                                                              const std::string& file);

// The name of the function that contains an address, with the file loaded at 0. Empty if no symbol covers it.
std::string function_at(const Content& content, uint64_t address, const std::string& file);

// Demangles a C++ name, and returns any other name as it is.
std::string demangle(const std::string& name);

}  // namespace rockpack
