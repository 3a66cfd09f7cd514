// What the publisher signs for one package: an in-toto statement with SLSA provenance.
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
  std::vector<ChannelFile> needs;  // Every sibling that it needs, each after those that it needs.
  ChannelConfig policy;            // Without its name and URL.
  Judgement judgement;
  std::vector<Evidence> evidence;
  std::optional<ChannelFile> promoted_from;
  // These two are not stored.
  std::string late_failure;        // From the channel's failure report.
  std::vector<Evidence> outdated;  // Runs with siblings that have been built again since.
};

// What the publisher signs when a file fails after it has gone out. It can never pass for a statement.
struct FailureReport {
  ChannelFile file;
  std::string failure;  // Empty once a later pass has superseded it.
  std::vector<Evidence> evidence;
};

std::string to_json_text(const FailureReport& report);
FailureReport parse_failure_report(std::string_view text, const std::string& origin);

std::string to_json_text(const Statement& statement);
// Of the gate's part it reads only the verdicts: whoever passes a package on judges it again.
Statement parse_statement(std::string_view text, const std::string& origin);

}  // namespace rockpack
