// The stored form of evidence.
#pragma once

#include "core/model/evidence.h"
#include "formats/json_fwd.h"

namespace rockpack {

inline constexpr std::string_view evidence_kind = "rockpack-evidence";

void to_json(Json& json, const Evidence& evidence);
// Throws, naming `origin`, if it is damaged or of a later schema.
Evidence evidence_from_json(Json json, const std::string& origin);

}  // namespace rockpack
