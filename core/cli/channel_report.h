// What the commands on channels print: a table, or JSON.
#pragma once

#include "core/channel/channel.h"
#include "core/channel/pull.h"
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

void report_yank(const std::vector<Listing>& listings, const Store& store, const Arguments& arguments);
void report_pull(const PullPlan& plan, const Store& store, const fs::path& place, const Arguments& arguments);
void report_key_pair(const std::string& private_file, const std::string& public_file, const PublicKey& key,
                     bool as_json);

}  // namespace rockpack
