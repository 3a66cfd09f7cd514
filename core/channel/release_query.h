// Finds what a user names in a channel's catalog.
#pragma once

#include "core/channel/catalog.h"

namespace rockpack {

// "NAME==VERSION", or "VERSION" for all the packages that have it.
struct ReleaseQuery {
  std::string name;
  Version version;
  std::vector<std::string> gpus;  // If set, only the builds for one of these specs.
  // The processors of those specs. From a split build, only their device packages are taken.
  std::vector<std::string> processors;
};

ReleaseQuery parse_release(const std::string& text);
// Throws, with a suggestion, if `name` is not among the channel's `names`.
void require_package(const Store& store, const std::vector<std::string>& names, const std::string& name);
// The listings of all the device packages and shared ones of the package that `listings` belong to.
std::vector<Listing> find_device_packages(const Store& store, const std::vector<Listing>& listings);
// The listings of a package and of its device packages. If `name` is empty, those of the whole channel.
std::vector<Listing> find_listings(const Store& store, const std::string& name);
// The listings that match the query. If there are none, this throws with the versions that the channel has.
std::vector<Listing> find_release(const Store& store, const ReleaseQuery& query);
// The files of the previous release of each of these packages, with their device packages. It may be empty.
std::vector<Listing> find_previous(const std::vector<Listing>& packages, const Store& store);

}  // namespace rockpack
