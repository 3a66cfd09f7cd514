// What `build`, `why` and `repair` share: the flags that say what to package, and how they change the config.
#pragma once

#include "core/cli/command.h"
#include "core/cli/project.h"
#include "rpath/resolver.h"

namespace rockpack {

// The flags that decide which files go into a package.
std::vector<Flag> staging_flags();
// The flags that matter only when packages are written, which `why` therefore lacks.
std::vector<Flag> writing_flags();

// Loads the project and applies the flags to its config. `inputs` holds wheels, or one config, or nothing.
Project load_build_project(const Arguments& arguments, const std::vector<std::string>& inputs);

WriteSettings build_write_settings(const Arguments& arguments, const Config& config);

// The flags and the library search path of auditwheel that both `repair` and `show` take.
std::vector<Flag> auditwheel_flags();
LoaderSettings auditwheel_search_path(const Arguments& arguments);

}  // namespace rockpack
