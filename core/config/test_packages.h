// Which packages a test's `packages:` names.
#pragma once

#include "base/error.h"
#include "core/config/config.h"

namespace rockpack {

bool names_package(const TestConfig& test, const std::string& name);

// A warning for each glob that fits none of `names` and none of the config's own packages.
std::vector<Diagnostic> find_idle_tests(const Config& config, std::vector<std::string> names = {});

}  // namespace rockpack
