// A channel's releases, for `list`. No package is read, and no signature is checked.
#pragma once

#include "core/channel/offer.h"

namespace rockpack {

// One version of one package in every format and for every GPU, with its device packages.
struct ListedRelease {
  std::string name;
  std::string version;
  std::vector<Listing> files;
  time_t published = 0;  // When its last file was published.
  uint64_t size = 0;
  std::vector<std::string> gpus;
  std::map<std::string, Verdict> verdicts;  // The worst for each GPU.
  // The failures that were found after it was published, by path.
  std::map<std::string, std::string> failures;
  // By path: why a file that is neither yanked nor failed can be installed on no machine.
  std::map<std::string, std::string> obstacles;
};

// The releases of one package or, if `name` is empty, of all. They are sorted by name, and then oldest first.
std::vector<ListedRelease> list_releases(const std::string& name, const ChannelContext& channel);

}  // namespace rockpack
