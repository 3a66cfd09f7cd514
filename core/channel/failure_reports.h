// A published file and its statement never change, so a failure that is found later goes into a signed report
// beside them, <file>.failure.sigstore.json. The catalog says which files have one, because a public bucket
// may answer 403 rather than say that a key is absent.
#pragma once

#include "core/channel/channel.h"

namespace rockpack {

// The failed runs that the channel has on record for these bytes. The signature is not checked, since a
// forged failure could only hold a package back.
std::vector<Evidence> reported_failures(const Store& store, const ArtifactRecord& record);

// For a file that is listed with a report, returns its failure in words, or "" if that is superseded. The
// signature is not checked here either.
std::string reported_failure(const Store& store, const std::string& path);

// Adds the report's failure and evidence. Throws, as a failed check, unless a trusted key signed it.
void add_failure_report(const Store& store, Statement& statement, const std::vector<PublicKey>& trusted);

// If the channel has the file already, records the statement's failures in its report, or records that they
// are superseded. Returns whether the file is live with a failure that still stands.
bool report_late_failures(const Statement& statement, const Destination& destination, Reporter& reporter);

}  // namespace rockpack
