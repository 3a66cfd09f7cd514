// What the publisher signs for one package: an in-toto statement with SLSA provenance v1. It says which bytes
// were released, under which name, for which GPUs, and on what evidence. It is stored beside the package, as
// <file>.sigstore.json.
#pragma once

#include <optional>

#include "core/model/evidence.h"
#include "core/model/record.h"
#include "core/model/verdict.h"

namespace rockpack {

struct ChannelFile {
  std::string path;  // Relative to the channel.
  std::string sha256;
};

struct Statement {
  ArtifactRecord record;
  std::vector<ChannelFile> needs;  // Its direct and indirect siblings, each after those that it needs.
  ChannelConfig policy;            // Without its name and URL.
  Judgement judgement;
  std::vector<Evidence> evidence;
  std::optional<ChannelFile> promoted_from;
  // These two are not stored.
  std::string late_failure;        // From the channel's failure report.
  std::vector<Evidence> outdated;  // Runs with siblings that have been built again since.
};

// What the publisher signs when a file fails after it was published. It has a predicate type of its own, so
// it can never be mistaken for a release's statement.
struct FailureReport {
  ChannelFile file;
  std::string failure;  // Empty once a later pass has superseded it.
  std::vector<Evidence> evidence;
};

std::string to_json_text(const FailureReport& report);
FailureReport parse_failure_report(std::string_view text, const std::string& origin);

std::string to_json_text(const Statement& statement);
// Reads only the verdicts from the gate's section, and not its policy or waivers. Those do not travel with a
// package: whoever promotes it judges it again.
Statement parse_statement(std::string_view text, const std::string& origin);

}  // namespace rockpack
