// What `build`, `why` and `repair` share: the flags that say what to package, and how they change the config.
#pragma once

#include "core/cli/command.h"
#include "core/cli/project.h"
#include "rpath/resolver.h"

namespace rockpack {

std::vector<Flag> staging_flags();
std::vector<Flag> writing_flags();

// The project for these inputs, which are wheels, one config or nothing, with all flags applied.
Project load_build_project(const Arguments& arguments, const std::vector<std::string>& inputs);

WriteSettings build_write_settings(const Arguments& arguments, const Config& config);

// What `repair` and `show` both take from auditwheel's command line and environment.
std::vector<Flag> auditwheel_flags();
LoaderSettings auditwheel_search_path(const Arguments& arguments);

}  // namespace rockpack
