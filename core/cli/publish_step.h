// Publishing, as `publish` and `build --publish` share it.
#pragma once

#include "core/cli/project.h"

namespace rockpack {

// --key, --waive, --supersede and the like: all but the destination.
std::vector<Flag> publish_flags();

struct PublishOutcome {
  ExitCode code = ExitCode::done;
  std::string json;  // The report that --json prints. Without --json, the table is already printed.
};

// Reads the key and the credentials at once, so that a mistake shows before hours of work, and takes the
// secrets out of this process's environment. The result gates, signs and uploads a dist.
std::function<PublishOutcome(const fs::path& dist)> prepare_publishing(const std::string& destination,
                                                                       const Arguments& arguments,
                                                                       const Project& project);

}  // namespace rockpack
