// What `build`, `why` and `repair` share: the flags that say what to package, and how they change the config.
#pragma once

#include "core/cli/project.h"

namespace rockpack {

std::vector<Flag> staging_flags();
std::vector<Flag> writing_flags();

// The project for these inputs, which are wheels, one config or nothing, with all flags applied.
Project load_build_project(const Arguments& arguments, const std::vector<std::string>& inputs);

WriteSettings build_write_settings(const Arguments& arguments, const Config& config);

}  // namespace rockpack
