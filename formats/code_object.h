// The header of an AMDGPU code object, which is a 64-bit little-endian ELF file.
#pragma once

#include <optional>
#include <string>

#include "base/content.h"

namespace rockpack {

// ELF, 64-bit, little-endian, version 1, for the HSA runtime.
constexpr std::string_view code_object_start = "\177ELF\2\1\1\100";

struct CodeObjectHeader {
  int version = 0;
  uint32_t machine = 0;
  std::string features;  // Those that it requires, as in a target id: ":sramecc+:xnack-".
};

// None for anything else. Throws, beginning with `where`, if the header's tables reach past the end.
std::optional<CodeObjectHeader> read_code_object_header(const Content& content, const std::string& where);
// The same, from the first bytes of a file of `size` bytes.
std::optional<CodeObjectHeader> parse_code_object_header(const std::string& bytes, uint64_t size,
                                                         const std::string& where);

// Where a code object's section headers lie, by its first 64 bytes, as an offset and a size. Both are 0 for
// anything else.
std::pair<uint64_t, uint64_t> section_table_of(const std::string& head);
// The same for the sections that hold its debug information, by those headers. The names are not needed: all
// else that is not loaded is either tiny or of another type.
std::pair<uint64_t, uint64_t> debug_range_in(const std::string& section_table);

// Whether it is an ELF object file or LLVM bitcode, which have to be linked before anything can load them.
bool is_unlinked(const Content& content);

// The code object for the HSA runtime with which `content` begins, without what follows it. None for anything
// else, and for one whose sections are not all there.
std::optional<Content> leading_code_object(const Content& content);

}  // namespace rockpack
