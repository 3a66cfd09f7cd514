// Changes to a channel, in an order that leaves it valid wherever they are cut short: packages, each
// after those that it needs and followed by its signature; then the catalog; then the formats' indexes;
// then the front page.
#pragma once

#include "core/channel/offer.h"
#include "core/gate/gate.h"
#include "core/plugin/format.h"
#include "core/sign/signer.h"
#include "core/sign/statement.h"

namespace rockpack {

struct Upload {
  Statement statement;
  // Stores the package under the key, and returns false if that is taken.
  std::function<bool(const Store&, const std::string& key)> send;
  fs::path bundle_copy;  // If set, gets the bundle that the channel has.
  // Stores one of its record's debug files, unless the key is taken.
  using SendDebugFile = std::function<void(const Store&, const RecordedDebugFile&)>;
  SendDebugFile send_debug_file;
};

enum class Transfer { none, uploaded, present };

struct PublishedPackage {
  ArtifactRecord record;
  Judgement judgement;
  Transfer transfer = Transfer::none;
  bool is_live_with_failure = false;
  bool is_offered = false;  // It is released, and this run has left it in the indexes and not withdrawn.
};

struct Destination {
  std::shared_ptr<const Store> store;
  GatePolicy policy;
  std::optional<Signer> signer;  // A dry run needs none.
  bool dry_run = false;
  bool weakens_policy = false;  // Its policy takes the place of the one that the channel has kept.
};

// Publishes those that the gate released. They come each after those that it needs. A path that other bytes
// have taken stops everything before the first write.
std::vector<PublishedPackage> publish(const std::vector<Upload>& uploads, const Destination& destination,
                                      const Formats& formats, const Rules& rules, Reporter& reporter);

// A publisher's first look at a channel. A path leads to the same bytes for ever, even once it is pruned.
// Throws if two of them would share a path, or a format's plugin is missing.
void check_paths(const std::vector<Upload>& uploads, const Formats& formats);
// Whether the channel has each file. Throws if a released one may not have its path.
std::vector<PublishedPackage> find_present(const std::vector<Upload>& uploads, const Store& store,
                                           const CatalogPages& pages);

// Warns of each new release that pip would take for older than the one before it.
void check_version_order(const std::vector<Upload>& uploads, const CatalogPages& pages, Reporter& reporter);

Diagnostic taken_path(const Store& store, const ArtifactRecord& record);
Diagnostic being_pruned(const Store& store, const std::string& path);

}  // namespace rockpack
