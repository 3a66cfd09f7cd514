#pragma once

#include <string_view>

namespace rockpack {

// Whether deflate would save next to nothing, as on bytes that are compressed already. It looks only at a
// sample, and takes a small fraction of the time that deflating would.
bool looks_incompressible(std::string_view bytes);

}  // namespace rockpack
