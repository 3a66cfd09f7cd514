// A publisher's first look at a channel. A path leads to the same bytes for ever, even once it is pruned.
#pragma once

#include "core/channel/channel.h"

namespace rockpack {

// Throws if two of them would share a path, or a format's plugin is missing.
void check_paths(const std::vector<Upload>& uploads, const Formats& formats);
// Whether the channel has each file. Throws if a released one may not have its path.
std::vector<PublishedPackage> find_present(const std::vector<Upload>& uploads, const Store& store,
                                           const CatalogPages& pages);

Diagnostic taken_path(const Store& store, const ArtifactRecord& record);
Diagnostic being_pruned(const Store& store, const std::string& path);

}  // namespace rockpack
