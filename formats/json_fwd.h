// Declares Json without the JSON library's full header, which is slow to compile. For use in headers.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace rockpack {

using Json = nlohmann::json;

}  // namespace rockpack
