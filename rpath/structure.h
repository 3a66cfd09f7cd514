// Checks an edited ELF file's headers by the rules of loaders back to glibc 2.17 and Linux 4.18:
//   - Segments are aligned, are in order, and share no page.
//   - A segment maps the program headers, at the place where an old kernel or loader looks for them.
//   - Every section and table is mapped where it says, and none overlaps another.
#pragma once

#include <optional>
#include <string>

#include "base/content.h"

namespace rockpack {

// A rule that an edit has broken, if there is one. A rule that the original already broke does not count.
std::optional<std::string> new_structure_fault(const Content& before, const Content& after,
                                               const std::string& file);

// Whether the file states its stack's permissions, rather than leaving them to the loader.
bool has_stack_header(const Content& content, const std::string& file);

}  // namespace rockpack
