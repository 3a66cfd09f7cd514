// The stored form of a record. A reader gives a missing key its default.
#pragma once

#include "core/model/record.h"
#include "formats/json_fwd.h"

namespace rockpack {

inline constexpr std::string_view record_kind = "rockpack-artifact";

void to_json(Json& json, const ArtifactRecord& record);
// Throws, naming `origin`, if it is damaged or of a later schema.
ArtifactRecord record_from_json(Json json, const std::string& origin);

void to_json(Json& json, SplitRole role);

}  // namespace rockpack
