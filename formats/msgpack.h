#pragma once

#include <string>

#include "base/content.h"
#include "formats/json_fwd.h"

namespace rockpack {

constexpr uint64_t most_msgpack_bytes = uint64_t{64} << 20;

// Parses the MessagePack value at the start of `content`, and ignores any padding after it. Returns null if
// it is not MessagePack, or holds something that JSON cannot. Throws an Error that begins with `where` if it
// is truncated or passes a limit.
nlohmann::json read_msgpack(const Content& content, int deepest_nesting, const std::string& where);

}  // namespace rockpack
