// A channel's offer is what installers and users see: its indexes and its front page. update_offer() makes
// the offer agree with the catalog. Every command that changes the catalog ends with it, so commands that
// race converge, and a later one finishes what a killed one left undone.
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

// The work to do in addition to the differences that the catalog itself shows.
struct IndexWork {
  struct Entry {
    std::string path;
    // Set for a file that was just stored. Otherwise its statement is read.
    std::optional<ArchiveInfo> archive;
  };

  // The files to write even if the catalog shows no change. Each comes after those that it needs.
  std::vector<Entry> entries;
  std::vector<Listing> removals;  // The files to take out of the indexes, since they are no longer listed.
  bool rewrites_all = false;
  CatalogPages just_written;  // Catalog pages that the caller has just written, which need not be read again.
};

struct UpdatedOffer {
  std::set<std::string> pages;  // The keys of the index pages that the formats asked for, changed or not.
  std::map<std::string, Withdrawal> withdrawals;  // By path.
  // For each file that was just stored and cannot be installed, why not.
  std::map<std::string, std::string> obstacles;
  size_t files = 0;  // How many files the catalog lists.
};

UpdatedOffer update_offer(IndexWork work, const ChannelContext& channel);

}  // namespace rockpack
