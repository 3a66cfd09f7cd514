// Makes what installers see, the indexes and the front page, agree with the catalog. Every command that
// changes the catalog ends with this, so a later one finishes what a killed one left undone.
#pragma once

#include "base/reporter.h"
#include "core/channel/catalog.h"
#include "core/model/rules.h"
#include "core/plugin/format.h"

namespace rockpack {

// A channel, and what it takes to understand its files.
struct ChannelContext {
  const Store& store;
  const Formats& formats;
  const Rules& rules;
  Reporter& reporter;
};

// What to do besides the changes that the catalog shows.
struct IndexWork {
  struct Entry {
    std::string path;
    std::optional<ArchiveInfo> archive;  // Of a file that was just stored. Otherwise its statement is read.
  };

  std::vector<Entry> entries;     // The indexes may lack these. Each comes after those that it needs.
  std::vector<Listing> removals;  // These are no longer listed.
  bool rewrites_all = false;
  CatalogPages just_written;  // The first pass need not read these again.
};

struct UpdatedOffer {
  std::set<std::string> pages;  // The keys of the index pages that the formats asked for, changed or not.
  std::map<std::string, Withdrawal> withdrawals;  // By path.
  // For each file that was just stored and cannot be installed, why not.
  std::map<std::string, std::string> obstacles;
  size_t files = 0;  // How many the catalog lists.
};

UpdatedOffer update_offer(IndexWork work, const ChannelContext& channel);

}  // namespace rockpack
