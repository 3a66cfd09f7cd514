#pragma once

#include <string_view>

namespace rockpack {

// Whether deflate would save next to nothing, as on bytes that are compressed already. It looks at a sample,
// and takes a small part of deflate's time.
bool looks_incompressible(std::string_view bytes);

}  // namespace rockpack
