// What `build` prints of its plans and its results.
#pragma once

#include "core/model/plan.h"
#include "core/model/record.h"
#include "formats/json_fwd.h"

namespace rockpack {

// For --dry-run: each artifact's files, with the edits and the reason for each.
void print_plans(const Plans& plans, const Findings& findings, bool as_json);

// Prints what a user's machine must supply. There is one list for all the plans that passed their checks,
// since a package's formats and device packages need the same things.
void print_machine_needs(const Findings& findings);

void print_artifacts(const std::vector<ArtifactRecord>& records);
Json artifacts_as_json(const std::vector<ArtifactRecord>& records, const std::vector<Evidence>& evidence);

}  // namespace rockpack
