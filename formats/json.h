// JSON as rockpack prints and stores it. For source files only: the library's header is heavy.
#pragma once

#include <nlohmann/json.hpp>

#include "base/content.h"
#include "formats/json_fwd.h"

namespace rockpack {

// Indented, with a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string to_json_text(const Json& value);

// The text with the same replacement.
std::string valid_utf8(const std::string& text);

// Every stored document has {"kind": "rockpack-…", "schema": N}. These throw, naming `origin`, unless it is
// of that kind and of a schema up to `newest_schema`.
void require_stored(const Json& document, const std::string& origin, std::string_view kind,
                    int newest_schema);
Json parse_stored(std::string_view text, const std::string& origin, std::string_view kind, int newest_schema);

}  // namespace rockpack
