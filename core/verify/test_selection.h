#pragma once

#include "core/dist/dist.h"

namespace rockpack {

// The configured tests that belong to an artifact. One that names no packages belongs to all of them, but
// for runtime and devel packages that something in `dist` depends on.
std::vector<TestConfig> tests_for(const ArtifactRecord& record, const std::vector<ArtifactRecord>& dist,
                                  const Config& config);

// The name of its check in the evidence.
std::string check_name(const TestConfig& test);

}  // namespace rockpack
