// Reads the headers of an AMDGPU code object, which is a 64-bit little-endian ELF file of GPU code. These
// functions need only a few small ranges, so they also work on a compressed stream as it goes by.
#pragma once

#include <optional>
#include <string>

#include "base/content.h"

namespace rockpack {

// The first eight bytes of a code object: ELF, 64-bit, little-endian, version 1, and the OS ABI for HSA.
constexpr std::string_view code_object_start = "\177ELF\2\1\1\100";

struct CodeObjectHeader {
  int version = 0;
  uint32_t machine = 0;
  std::string features;  // Those that it requires, as in a target id: ":sramecc+:xnack-".
};

// None if the content is not a code object. Throws an Error that begins with `where` if it is truncated.
std::optional<CodeObjectHeader> read_code_object_header(const Content& content, const std::string& where);
// The same, from the first bytes of a file of `size` bytes.
std::optional<CodeObjectHeader> parse_code_object_header(const std::string& bytes, uint64_t size,
                                                         const std::string& where);

// The offset and size of a code object's section header table, given its first 64 bytes. Both are 0 if it is
// not a code object.
std::pair<uint64_t, uint64_t> section_table_of(const std::string& head);
// Estimates the offset and size of a code object's debug information, given its section header table. Section
// names are not needed, because every other section that is not loaded is either tiny (as .comment is) or not
// of type PROGBITS.
std::pair<uint64_t, uint64_t> debug_range_in(const std::string& section_table);

// Whether it is an ELF object file or LLVM bitcode, which have to be linked before anything can load them.
bool is_unlinked(const Content& content);

// If `content` begins with a code object, returns just that code object, without whatever follows it. None if
// it begins with anything else, or if the code object's sections are not all there.
std::optional<Content> leading_code_object(const Content& content);

}  // namespace rockpack
