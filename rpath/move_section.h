#pragma once

#include "rpath/sections.h"

namespace rockpack {

// Replaces the contents of a read-only section with `bytes`, which may be of any size, by moving the section
// to a new segment. Pointers into the section still lead to its old place, so the caller has to redirect
// them.
Content move_section(const Content& content, const Section& section, const Content& bytes,
                     const std::string& file);

}  // namespace rockpack
