// The stored forms of a record and of evidence. A reader gives a missing key its default.
#pragma once

#include <functional>

#include "base/content.h"
#include "core/model/evidence.h"
#include "core/model/record.h"
#include "formats/json_fwd.h"

namespace rockpack {

inline constexpr std::string_view record_kind = "rockpack-artifact";
inline constexpr std::string_view evidence_kind = "rockpack-evidence";

void to_json(Json& json, SplitRole role);
void to_json(Json& json, const ArtifactRecord& record);
void to_json(Json& json, const Evidence& evidence);
// All that they say, for a key in the cache.
std::string rules_as_text(const Rules& rules);
Json needs_as_json(const std::vector<MachineNeed>& needs);

// These throw, naming `origin`, if it is damaged or of a later schema.
ArtifactRecord record_from_json(Json json, const std::string& origin);
Evidence evidence_from_json(Json json, const std::string& origin);

// Finds rockpack's own documents in a folder that people and other programs write to as well.
// Sorted, and without hidden names. None if the folder is absent or closed to us, as lost+found is.
std::vector<fs::path> visible_children(const fs::path& folder);

// The text of a file that may be a document of this kind. Empty for any other, which is not held in memory
// whatever its size. Throws if one that `has_own_name` is past a limit.
std::string read_if_document(const fs::path& file, std::string_view kind, bool has_own_name);

// Calls `use` for each JSON file that says that it is of this kind, and for each whose name fits `own_name`,
// so that damage to one of ours is never taken for a stray file. The document is discarded if it does not
// parse.
void for_each_document(const std::vector<fs::path>& files, std::string_view kind, const std::string& own_name,
                       const std::function<void(const fs::path&, const Json&)>& use);

}  // namespace rockpack
