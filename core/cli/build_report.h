// What `build` prints on stdout.
#pragma once

#include "core/plan/build.h"

namespace rockpack {

// For --dry-run: each artifact's files, with the edits and the reason for each.
void print_plans(const Build& build, bool as_json);

void print_artifacts(const std::vector<ArtifactRecord>& records);
// `publish_json` is empty if nothing was published.
void print_artifacts_as_json(const std::vector<ArtifactRecord>& records,
                             const std::vector<Evidence>& evidence, const std::string& publish_json);

}  // namespace rockpack
