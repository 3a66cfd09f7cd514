// A channel keeps the policy, ACL and address that a config gave it, so that they hold for every later job.
#pragma once

#include "core/channel/channel.h"

namespace rockpack {

// Opens a channel to write to it, with the config's ACL or else its own. `kept` gets its settings.
std::shared_ptr<const Store> open_for_writing(const ChannelConfig& config, ChannelSettings& kept,
                                              Reporter& reporter);

// For each key, the stricter of the two. It warns if a config asked for less.
ChannelConfig with_kept_policy(ChannelConfig config, const ChannelSettings& kept, Reporter& reporter);

// Stores what the job's config says of the channel, and adds these names to its catalog.
void keep_settings(const Destination& destination, const std::vector<std::string>& new_names = {});

}  // namespace rockpack
