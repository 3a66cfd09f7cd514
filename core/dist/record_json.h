// The stored form of a record. Keys are only ever added; a reader gives a missing one its default.
#pragma once

#include "core/model/record.h"
#include "formats/json_fwd.h"

namespace rockpack {

inline constexpr std::string_view record_kind = "rockpack-artifact";
// Schema 1 stores `too_large` as the state "broken" with this failure.
inline constexpr std::string_view too_large_failure = "it is over its max_size";

void to_json(Json& json, const ArtifactRecord& record);
// Throws, naming `origin`, if it is damaged or of a later schema.
ArtifactRecord record_from_json(const Json& json, const std::string& origin);

// The `python` of a record or a catalog's listing, for the archive at `path`.
PythonAbi stored_python_abi(const std::string& text, const Platform& platform, const std::string& path);

}  // namespace rockpack
