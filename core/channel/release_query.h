// Finds what a user names in a channel's catalog.
#pragma once

#include "core/channel/catalog.h"

namespace rockpack {

// "NAME==VERSION", or "VERSION" for all the packages that have it.
struct ReleaseQuery {
  std::string name;
  Version version;
  std::vector<std::string> gpus;        // If set, only the builds for one of these specs.
  std::vector<std::string> processors;  // Those of the specs. Of a split build, only their device packages.
};

ReleaseQuery parse_release(const std::string& text);
// Throws, with a suggestion, if it is not among the channel's names.
void require_package(const Store& store, const std::vector<std::string>& names, const std::string& name);
// Those of the package whose listings these are.
std::vector<Listing> find_device_packages(const Store& store, const std::vector<Listing>& listings);
// A package with its device packages. With no name, all that the channel has.
std::vector<Listing> find_listings(const Store& store, const std::string& name);
// Those of one version. Throws, with what the channel does have, if nothing matches.
std::vector<Listing> find_release(const Store& store, const ReleaseQuery& query);
// The predecessors of these packages, with their device packages. It may be empty.
std::vector<Listing> find_previous(const std::vector<Listing>& packages, const Store& store);

}  // namespace rockpack
