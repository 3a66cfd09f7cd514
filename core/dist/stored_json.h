// The JSON forms in which records and evidence are stored. A reader gives a missing key its default, so a key
// can be added without a new schema.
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
// Everything that the rules say, as text for a cache key.
std::string rules_as_text(const Rules& rules);
Json needs_as_json(const std::vector<MachineNeed>& needs);

// These throw, naming `origin`, if the document is damaged or has a newer schema than this release knows.
ArtifactRecord record_from_json(Json json, const std::string& origin);
Evidence evidence_from_json(Json json, const std::string& origin);

// The functions below find rockpack's own documents in a folder that people and other programs also write to.

// The folder's entries, sorted and without hidden names. Empty if the folder is absent or cannot be reached,
// as one inside lost+found cannot.
std::vector<fs::path> visible_children(const fs::path& folder);

// Returns the text of a file that may be a document of this kind. Any other file gives "", and is never held
// in memory, however large it is. `has_own_name` says that the file is named as rockpack names such
// documents. It is then always read, and this throws if it is over the size limit.
std::string read_if_document(const fs::path& file, std::string_view kind, bool has_own_name);

// Calls `use` for each JSON file that declares this kind. It is also called for each file whose name fits the
// glob `own_name`, so that a damaged document of ours is never mistaken for a stray file. If such a file does
// not parse, `use` gets a value for which is_discarded() is true.
void for_each_document(const std::vector<fs::path>& files, std::string_view kind, const std::string& own_name,
                       const std::function<void(const fs::path&, const Json&)>& use);

}  // namespace rockpack
