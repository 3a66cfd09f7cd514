#pragma once

#include "rpath/sections.h"

namespace rockpack {

// Gives a read-only section other bytes, of any size, in a segment of their own. Whatever pointed into the
// section still points to its old place.
Content move_section(const Content& content, const Section& section, const Content& bytes,
                     const std::string& file);

}  // namespace rockpack
