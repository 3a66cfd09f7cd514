// `pull`: chooses a release for this machine, and downloads it. The unsigned catalog only proposes files.
// Each one is checked against its signed statement before it is used.
#pragma once

#include "core/channel/channel.h"
#include "core/channel/checkout.h"
#include "core/channel/user_machine.h"

namespace rockpack {

struct PullRequest {
  Requirement wanted;
  // The formats to try, in order, until one has a fitting build. "" stands for any format.
  std::vector<std::string> formats;
  UserMachine machine;
  std::vector<PublicKey> trusted;
};

struct PullPlan {
  std::vector<ArtifactRecord> records;  // From the signed statements. Each comes after those that it needs.
  std::vector<std::string> other_requirements;  // Those that the channel has no package for.
};

// Takes the newest release that suits the machine, its GPUs and its Python. It downloads no package.
PullPlan plan_pull(const PullRequest& request, const ChannelContext& channel);

// Downloads the plan's packages into `folder`, and checks each against its signed digest.
std::vector<DownloadedPackage> download(const Store& store, const PullPlan& plan, const fs::path& folder,
                                        Reporter& reporter);

}  // namespace rockpack
