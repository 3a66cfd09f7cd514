// Works out which files a channel must keep installers away from, and how. A withdrawn file is usually marked
// as yanked in the indexes, so that only an exact pin takes it. If a wheel that stays pins it, it is left out
// of the indexes instead, since pip would follow that pin.
//
// Withdrawals are computed anew from the catalog each time, so a file that was withdrawn for a dependency
// comes back by itself when a new release meets its need.
#pragma once

#include "core/channel/catalog.h"
#include "core/channel/resolver.h"

namespace rockpack {

// A source for a graph of the files in these pages, which must outlive the graph.
GraphSource source_of(const CatalogPages& pages);

// The withdrawals by path: the files that are yanked or have failed, and those that can be installed only
// together with such a file.
std::map<std::string, Withdrawal> find_withdrawals(ChannelGraph& graph);

}  // namespace rockpack
