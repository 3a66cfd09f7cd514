// The header of an AMDGPU code object, which is a 64-bit little-endian ELF file.
#pragma once

#include <optional>
#include <string>

#include "base/content.h"

namespace rockpack {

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

}  // namespace rockpack
