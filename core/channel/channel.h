// Changes to a channel, in an order that leaves it valid wherever they are cut short: packages, each
// after those that it needs and followed by its signature; then the catalog; then the formats' indexes;
// then the front page. Each page is written once.
#pragma once

#include "core/channel/catalog.h"
#include "core/gate/gate.h"
#include "core/host/format.h"
#include "core/sign/signer.h"
#include "core/sign/statement.h"

namespace rockpack {

struct Upload {
  Statement statement;
  // Stores the package under the key, and returns false if that is taken.
  std::function<bool(const Store&, const std::string& key)> send;
  fs::path bundle_copy;  // If set, gets the bundle that the channel has.
};

enum class Transfer { none, uploaded, present };

struct PublishedPackage {
  ArtifactRecord record;
  Judgement judgement;
  Transfer transfer = Transfer::none;
  bool is_live_with_failure = false;
};

struct Destination {
  std::shared_ptr<const Store> store;
  GatePolicy policy;
  std::optional<Signer> signer;  // A dry run needs none.
  bool dry_run = false;
};

// Publishes those that the gate released. They come each after those that it needs. A path that other bytes
// have taken stops everything before the first write.
std::vector<PublishedPackage> publish(const std::vector<Upload>& uploads, const Destination& destination,
                                      const Formats& formats, const Rules& rules, Reporter& reporter);

void yank(const Store& store, const std::vector<Listing>& listings, const std::string& reason,
          const Formats& formats, const Rules& rules);

}  // namespace rockpack
