#pragma once

#include "core/model/variant.h"

namespace rockpack {

// "libfoo-1a2b3c4d.so.1", or "" for a file that has to keep its name. A process takes the first library of a
// name for all of that name, so the hash covers all that loading this one would bring with it.
std::string unique_name(const Variant& variant, FileId file);

}  // namespace rockpack
