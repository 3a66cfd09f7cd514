// What a user is told of the evidence.
#pragma once

#include "core/model/evidence.h"

namespace rockpack {

// The runs of one artifact, on stderr: findings, then a line for each level and GPU. Those of the static
// checks are left out if they have been shown already.
void print_runs(const std::vector<Evidence>& runs, const fs::path& evidence_folder, bool static_was_shown);

// A row for each run, on stdout.
void print_verdict_table(const std::vector<Evidence>& runs);

// A check that did not run counts only if its level was asked for.
ExitCode exit_code_of(const std::vector<Evidence>& runs, bool level_was_asked);
// Of two exit codes, the one that a CI job should end with.
ExitCode more_severe(ExitCode one, ExitCode other);

// A suite for each run and a case for each check.
std::string to_junit(const std::vector<Evidence>& runs);

}  // namespace rockpack
