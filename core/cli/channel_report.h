// What the commands on channels print: a table, or JSON.
#pragma once

#include "core/channel/channel.h"
#include "core/channel/pull.h"
#include "core/cli/publish_step.h"

namespace rockpack {

// A row for each package and GPU. `destination.store` is null for `status`. With `as_json` it prints nothing.
PublishOutcome report_release(const std::vector<ReportedPackage>& packages, const Destination& destination,
                              bool as_json);

void report_yank(const std::vector<Listing>& listings, const Store& store, const Arguments& arguments);
void report_pull(const PullPlan& plan, const Store& store, const fs::path& place, const Arguments& arguments);
void report_key_pair(const std::string& private_file, const std::string& public_file, const PublicKey& key,
                     bool as_json);

}  // namespace rockpack
