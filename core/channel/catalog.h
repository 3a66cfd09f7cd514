// The catalog is rockpack's own list of a channel's packages, in one form for every format. catalog.json has
// the package names and the channel's settings, and catalog/<name>.json lists the files of one package.
//
// The catalog is not signed. Someone who controls the channel can hide a release or undo a yank with it, but
// `pull` and `promote` check each file that they take against its signed statement.
#pragma once

#include <set>

#include "core/channel/listing.h"
#include "core/store/store.h"

namespace rockpack {

struct CatalogPage {
  std::vector<Listing> files;    // In the order of publication.
  std::vector<Listing> pruning;  // The files that `prune` has unlisted but not yet deleted.

  bool operator==(const CatalogPage&) const = default;
};

// By normalized name.
using CatalogPages = std::map<std::string, CatalogPage>;

// What a channel remembers, so that it holds for a job with no config too.
struct ChannelSettings {
  // The gate's policy and `conda_shards`. None until a job's config has named the channel.
  std::optional<ChannelConfig> policy;
  std::string public_url;
  std::string acl;
  // Whether its indexes were last written for a bucket. If that does not match where the channel is now, it
  // has been copied. None if it is not known.
  std::optional<bool> is_for_bucket;
};

class Catalog {
 public:
  explicit Catalog(const Store& store) : store_(store) {}

  // The normalized names of the channel's packages. Throws if there is no channel.
  std::vector<std::string> names() const;
  // Like names(), but empty if the channel's first publisher has not written the catalog yet.
  std::vector<std::string> names_so_far() const;
  // Empty if there is no channel yet.
  ChannelSettings settings() const;
  // The page of every package. Those in `known` are not read again.
  CatalogPages all_pages(CatalogPages known = {}) const;
  CatalogPage page(const std::string& name) const;
  std::vector<Listing> listings(const std::string& name) const { return page(name).files; }

  // Changes one package's page in a single atomic write, and returns the page as it now stands. `change` is
  // called again if another command writes the page first.
  CatalogPage edit(const std::string& name, const std::function<void(CatalogPage&)>& change) const;
  // Like edit(), for the settings in catalog.json. It also adds `new_names` to the list of packages.
  void edit_settings(const std::function<void(ChannelSettings&)>& change,
                     const std::vector<std::string>& new_names = {}) const;

 private:
  const Store& store_;
};

// Null if none has that path.
const Listing* find_listing(const std::vector<Listing>& listings, const std::string& path);

}  // namespace rockpack
