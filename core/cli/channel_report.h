// The gate's verdicts on a release, as a table or as JSON.
#pragma once

#include "core/channel/channel.h"
#include "core/cli/command.h"
#include "formats/json_fwd.h"

namespace rockpack {

// A row for each package and GPU. `destination.store` is null for `status`. Given `json`, it puts the report
// there instead of printing it.
ExitCode report_release(const std::vector<PublishedPackage>& packages, const Destination& destination,
                        Json* json);
// The same, printed as a table or as JSON.
ExitCode report_release(const std::vector<PublishedPackage>& packages, const Destination& destination,
                        const Arguments& arguments);

}  // namespace rockpack
