// JSON as rockpack prints and stores it. For source files only: the library's header is heavy.
#pragma once

#include <nlohmann/json.hpp>

#include "base/content.h"

namespace rockpack {

using Json = nlohmann::json;

// Indented, with a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string to_json_text(const Json& value);

// Every stored document begins {"kind": "rockpack-…", "schema": N}. This throws, naming `origin`, unless
// the text is JSON of that kind and of a schema up to `newest_schema`.
Json parse_stored(std::string_view text, const std::string& origin, std::string_view kind, int newest_schema);

}  // namespace rockpack
