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
};

std::string to_json_text(const Statement& statement);
// Leaves out `policy` and `judgement`: whoever passes a package on judges it again.
Statement parse_statement(std::string_view text, const std::string& origin);

}  // namespace rockpack
