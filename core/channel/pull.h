// The consumer's side. The catalog proposes a file, and only its signed statement is trusted.
#pragma once

#include "core/channel/channel.h"
#include "core/channel/checkout.h"
#include "core/channel/user_machine.h"

namespace rockpack {

struct PullRequest {
  Requirement wanted;
  std::vector<std::string> formats;  // The first that has a fitting build is taken. "" stands for any.
  UserMachine machine;
  std::vector<PublicKey> trusted;
};

struct PullPlan {
  std::vector<ArtifactRecord> records;          // Signed. Each comes after those that it needs.
  std::vector<std::string> other_requirements;  // Those that the channel has no package for.
};

// Takes the newest release that suits the machine, its GPUs and its Python. It downloads no package.
PullPlan plan_pull(const PullRequest& request, const ChannelContext& channel);

// Checks each against its signed digest.
std::vector<DownloadedPackage> download(const Store& store, const PullPlan& plan, const fs::path& folder,
                                        Reporter& reporter);

}  // namespace rockpack
