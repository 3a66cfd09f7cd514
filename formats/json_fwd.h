// For headers, which keep the library's own out.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace rockpack {

using Json = nlohmann::json;

}  // namespace rockpack
