// JSON as rockpack prints and stores it. The JSON library's header is slow to compile, so include this only
// from source files. Headers use json_fwd.h.
#pragma once

#include <nlohmann/json.hpp>

#include "base/content.h"
#include "formats/json_fwd.h"

namespace rockpack {

// Indented, with a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string to_json_text(const Json& value);

// The text, with U+FFFD in place of any bytes that are not UTF-8.
std::string valid_utf8(const std::string& text);

// Every stored document has {"kind": "rockpack-…", "schema": N}. These throw, naming `origin`, unless it is
// of that kind and of a schema up to `newest_schema`.
void require_stored(const Json& document, const std::string& origin, std::string_view kind,
                    int newest_schema);
Json parse_stored(std::string_view text, const std::string& origin, std::string_view kind, int newest_schema);

}  // namespace rockpack
