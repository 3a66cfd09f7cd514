#pragma once

#include <string>

#include "base/content.h"
#include "formats/json_fwd.h"

namespace rockpack {

constexpr uint64_t most_msgpack_bytes = uint64_t{64} << 20;

// The MessagePack value at the start of `content`; padding may follow it. Null if it is of a kind that JSON
// cannot hold, or no MessagePack at all. Throws an Error that begins with `where` if it is cut short or
// passes a limit.
nlohmann::json read_msgpack(const Content& content, int deepest_nesting, const std::string& where);

}  // namespace rockpack
