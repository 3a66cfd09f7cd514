// The stored forms of a record and of evidence. A reader gives a missing key its default.
#pragma once

#include "core/model/evidence.h"
#include "core/model/record.h"
#include "formats/json_fwd.h"

namespace rockpack {

inline constexpr std::string_view record_kind = "rockpack-artifact";
inline constexpr std::string_view evidence_kind = "rockpack-evidence";

void to_json(Json& json, SplitRole role);
void to_json(Json& json, const ArtifactRecord& record);
void to_json(Json& json, const Evidence& evidence);

// These throw, naming `origin`, if it is damaged or of a later schema.
ArtifactRecord record_from_json(Json json, const std::string& origin);
Evidence evidence_from_json(Json json, const std::string& origin);

}  // namespace rockpack
