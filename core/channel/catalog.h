// A channel's own list of its packages, the same for every format: catalog.json has the names, and
// the channel's settings, and catalog/<name>.json each one's files. It is not signed, so it only says where
// to look.
#pragma once

#include <set>

#include "core/channel/listing.h"
#include "core/store/store.h"

namespace rockpack {

struct CatalogPage {
  std::vector<Listing> files;    // In the order of publication.
  std::vector<Listing> pruning;  // No longer listed, and not yet deleted.

  bool operator==(const CatalogPage&) const = default;
};

// By normalized name.
using CatalogPages = std::map<std::string, CatalogPage>;

// What a channel remembers, so that it holds for a job with no config too.
struct ChannelSettings {
  // The gate's keys and `conda_shards`. None until a job's config has named the channel.
  std::optional<ChannelConfig> policy;
  std::string public_url;
  std::string acl;
  // Whether its indexes were written for a bucket, which shows that it has been copied. None if not known.
  std::optional<bool> is_for_bucket;
};

class Catalog {
 public:
  explicit Catalog(const Store& store) : store_(store) {}

  // Normalized. Throws if there is no channel.
  std::vector<std::string> names() const;
  // The same, but empty if its first publisher has not got that far.
  std::vector<std::string> names_so_far() const;
  // Empty if there is no channel yet.
  ChannelSettings settings() const;
  // It reads those that are not known yet.
  CatalogPages all_pages(CatalogPages known = {}) const;
  CatalogPage page(const std::string& name) const;
  std::vector<Listing> listings(const std::string& name) const { return page(name).files; }

  // One write at most. `change` is called again after a lost race. Returns the page as it now stands.
  CatalogPage edit(const std::string& name, const std::function<void(CatalogPage&)>& change) const;
  // Likewise for catalog.json, to which it adds these names.
  void edit_settings(const std::function<void(ChannelSettings&)>& change,
                     const std::vector<std::string>& new_names = {}) const;

 private:
  const Store& store_;
};

// Null if none has that path.
const Listing* find_listing(const std::vector<Listing>& listings, const std::string& path);

}  // namespace rockpack
