// What a user is told of a run as soon as it ends.
#pragma once

#include "base/reporter.h"
#include "core/model/evidence.h"

namespace rockpack {

// "passed", "failed on gfx942 (hardware)", or "-" if the run did not reach the level.
std::string describe_level(const Evidence& run, Level level);

// The findings of one artifact's runs, then a line for each level and GPU.
void report_runs(const std::vector<Evidence>& runs, const fs::path& evidence_folder, bool static_was_reported,
                 Reporter& reporter);

}  // namespace rockpack
