// Brings what an earlier release stored up to date as it is read, so that no other code has to know of it.
// Stored files are never rewritten, since most are signed.
#pragma once

#include "core/dist/evidence_files.h"
#include "formats/json_fwd.h"

namespace rockpack {

inline constexpr int record_schema = 2;
inline constexpr int evidence_schema = 3;

// Each of these takes a document of any schema up to the newest. A key that was merely added needs no
// upgrade, since readers give a missing key its default.
void upgrade_record(Json& record);
void upgrade_evidence(Json& evidence);
void upgrade_listing(Json& listing);
// Takes the `rockpack_release` part of a signed statement.
void upgrade_release(Json& release);

// Fills in the siblings of a dist's runs that name none, as those of rockpack 0.1 do not.
void upgrade_runs(std::vector<FoundEvidence>& found, const Manifest& manifest);

}  // namespace rockpack
