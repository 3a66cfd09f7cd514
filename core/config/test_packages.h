// Matches a config's packages by name, against archives' file names and against the `packages:` of a test.
#pragma once

#include "base/error.h"
#include "core/config/config.h"

namespace rockpack {

// Returns the names of the packages that an item of `packages:` makes. For wheels they come from the file
// names, so the list may be incomplete on a machine that lacks the wheels.
std::vector<std::string> names_of(const PackageConfig& package);
// Whether a file's name begins with this name and a version, as archives' names do.
bool is_archive_of(const std::string& file, const std::string& name);

bool names_package(const TestConfig& test, const std::string& name);

// Returns a warning for each glob in a test's `packages:` that matches neither one of `names` nor one of the
// config's packages. A misspelt name would otherwise keep the test from running, unnoticed.
std::vector<Diagnostic> find_idle_tests(const Config& config, std::vector<std::string> names = {});

}  // namespace rockpack
