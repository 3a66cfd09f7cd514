#pragma once

#include "core/model/variant.h"

namespace rockpack {

// Returns a name such as "libfoo-1a2b3c4d.so.1" for a bundled library, or "" for a file that must not be
// renamed. A process uses the first library that it loads under a name for every request of that name. So the
// hash covers both this library and the renamed libraries that loading it would bring in.
std::string unique_name(const Variant& variant, FileId file);

}  // namespace rockpack
