// A published file and its statement never change. So a failure that is found later goes into a signed report
// beside them. The catalog says which files have one, since a public bucket does not say that a key is
// absent.
#pragma once

#include "core/channel/channel.h"

namespace rockpack {

// The failed runs that the channel has on record for these bytes, whoever signed them: they can only hold
// back.
std::vector<Evidence> reported_failures(const Store& store, const ArtifactRecord& record);

// Likewise, for a file that is listed with a report: its failure in words, or "" if that is superseded.
std::string reported_failure(const Store& store, const std::string& path);

// Adds the report's failure and evidence. Throws, as a failed check, unless a trusted key signed it.
void add_failure_report(const Store& store, Statement& statement, const std::vector<PublicKey>& trusted);

// If the channel has the file, tells it of the statement's failures, or that they are superseded. Returns
// whether the file is live with a failure.
bool report_late_failures(const Statement& statement, const Destination& destination, Reporter& reporter);

}  // namespace rockpack
