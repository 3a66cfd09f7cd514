// The page at a channel's own address: which GPUs it has packages for, and how to install them.
#pragma once

#include "core/channel/offer.h"
#include "core/channel/resolver.h"

namespace rockpack {

// Writes index.html, unless the channel has one that rockpack did not write. The install commands use
// `public_url` or, if that is empty, the store's own address.
void update_front_page(ChannelGraph& graph, ChannelResolver& resolver, const std::string& public_url,
                       const ChannelContext& channel);

}  // namespace rockpack
