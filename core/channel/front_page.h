// The page at a channel's own address: which GPUs it has packages for, and how to install them.
#pragma once

#include "core/channel/offer.h"
#include "core/channel/resolver.h"

namespace rockpack {

// It leaves alone a page that rockpack did not write. Without `public_url`, its lines use the store's
// address.
void update_front_page(ChannelGraph& graph, ChannelResolver& resolver, const std::string& public_url,
                       const ChannelContext& channel);

}  // namespace rockpack
