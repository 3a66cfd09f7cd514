// An ELF file's data by section and by address.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

struct Section {
  std::string name;
  uint64_t address = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  bool has_file_bytes = true;  // False for NOBITS.
};

// Empty for a file with no section headers.
std::vector<Section> read_sections(const Content& content, const std::string& file);

// The data sections, joined together, in which a program's strings and byte arrays lie. Its RPATH and its
// debug information are not among them. For a file with no section headers, this is the whole file.
Content read_constants(const Content& content, const std::string& file);

// The bytes of the section with this name. Empty if the file has none.
Content read_section(const Content& content, const std::string& name, const std::string& file);

// The file bytes that the loader maps from `address` to the end of its segment; none if it maps none.
std::optional<Content> mapped_from(const Content& content, uint64_t address, const std::string& file);

// The address that each pointer-sized slot holds after relocation, with the file loaded at 0: from a RELA
// addend, a symbol of this file, or the slot itself (RELR and fixed-address files). None if another file
// decides it.
std::vector<std::optional<uint64_t>> read_pointers(const Content& content, const std::vector<uint64_t>& slots,
                                                   const std::string& file);

}  // namespace rockpack
