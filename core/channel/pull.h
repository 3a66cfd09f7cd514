// The consumer's side. The catalog proposes a file, and only its signed statement is believed.
#pragma once

#include "core/channel/channel.h"

namespace rockpack {

struct PullRequest {
  std::string name;
  std::vector<std::string> extras;
  std::vector<Specifier> versions;
  std::vector<std::string> formats;  // The first that has a fitting build is taken. "" stands for any.
  std::vector<std::string> gpus;     // Targets, of which the package must suit one. Empty if none is known.
  std::string python_version;        // "3.11"; empty if there is no Python.
  std::vector<PublicKey> trusted;
};

struct PullPlan {
  std::vector<ArtifactRecord> records;          // Signed. Each comes after those that it needs.
  std::vector<std::string> other_requirements;  // Those that the channel has no package for.
};

PullPlan plan_pull(const Store& store, const PullRequest& request, const Rules& rules);

}  // namespace rockpack
