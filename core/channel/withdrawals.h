// Which files a channel must keep its installers from, and how.
#pragma once

#include "core/channel/catalog.h"
#include "core/channel/resolver.h"

namespace rockpack {

// The files of these pages, which must outlive the graph.
GraphSource source_of(const CatalogPages& pages);

// By path: the files that are yanked or have failed, and those that can be installed only with such a file.
std::map<std::string, Withdrawal> find_withdrawals(ChannelGraph& graph);

}  // namespace rockpack
