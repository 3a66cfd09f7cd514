// A channel stores the policy, ACL and public address that a config gave it, so that they hold for every
// later job, even one with no config. The stored policy is not signed. It can only make a job's gate
// stricter, so someone who edits it gains no signature that the job's own config would refuse.
#pragma once

#include "core/channel/channel.h"

namespace rockpack {

// Opens a channel for writing, and puts its stored settings in `kept`. Writes use the config's ACL or else
// the stored one, so that a job with no config does not make a public page private.
std::shared_ptr<const Store> open_for_writing(const ChannelConfig& config, ChannelSettings& kept,
                                              Reporter& reporter);

// Returns the config with the stricter of its own and the stored value for each key of the policy. Warns if a
// config asked for less.
ChannelConfig with_kept_policy(ChannelConfig config, const ChannelSettings& kept, Reporter& reporter);

// Stores what the job's config says of the channel, and adds these names to its catalog.
void keep_settings(const Destination& destination, const std::vector<std::string>& new_names = {});

}  // namespace rockpack
