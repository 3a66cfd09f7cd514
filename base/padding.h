#pragma once

#include "base/content.h"

namespace rockpack {

// The offset of the first byte from `offset` on that is not zero, or the content's size if there is none.
uint64_t skip_padding(const Content& content, uint64_t offset);

}  // namespace rockpack
