// The names of a config's packages, and which of them a test's `packages:` means.
#pragma once

#include "base/error.h"
#include "core/config/config.h"

namespace rockpack {

// The names that an item of `packages:` stands for, as far as this machine can tell.
std::vector<std::string> names_of(const PackageConfig& package);
// Whether a file's name begins with this name and a version, as archives' names do.
bool is_archive_of(const std::string& file, const std::string& name);

bool names_package(const TestConfig& test, const std::string& name);

// A warning for each glob that fits none of `names` and none of the config's own packages.
std::vector<Diagnostic> find_idle_tests(const Config& config, std::vector<std::string> names = {});

}  // namespace rockpack
