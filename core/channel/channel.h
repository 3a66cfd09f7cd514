// Publishes packages to a channel. The writes come in an order that leaves the channel valid wherever they
// are cut short: the packages, each after those that it needs and followed by its signature; then the
// catalog; then the formats' indexes; then the front page. A publisher that was killed can simply run again,
// and does not send finished files twice.
#pragma once

#include "core/channel/offer.h"
#include "core/gate/gate.h"
#include "core/plugin/format.h"
#include "core/sign/signer.h"
#include "core/sign/statement.h"

namespace rockpack {

// One judged package and the means to send it, which differ between a dist and another channel.
struct Upload {
  Statement statement;
  // Stores the package under the key, and returns false if that is taken.
  std::function<bool(const Store&, const std::string& key)> send;
  fs::path bundle_copy;  // If set, the signed bundle that ends up in the channel is copied to this path.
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
  bool is_offered = false;  // It is released and, at the end of this run, in the indexes and not withdrawn.
};

struct Destination {
  std::shared_ptr<const Store> store;
  GatePolicy policy;
  std::optional<Signer> signer;  // A dry run needs none.
  bool dry_run = false;
  bool weakens_policy = false;  // --weaken-policy: `policy` replaces the stored one, even if it is weaker.
};

// Publishes the uploads that the gate released. Each must come after those that it needs. If any path is
// taken by other bytes, this throws before it uploads anything.
std::vector<PublishedPackage> publish(const std::vector<Upload>& uploads, const Destination& destination,
                                      const Formats& formats, const Rules& rules, Reporter& reporter);

// The functions below, in conflicts.cc, are a publisher's checks before it uploads anything. Their rule is
// that a path leads to the same bytes for ever, even after it is pruned, because lock files and caches
// remember it.

// Throws if two different packages would share a path, or if a format's plugin is missing.
void check_paths(const std::vector<Upload>& uploads, const Formats& formats);
// Finds out which files the channel has already. Throws if a released file cannot have its path, because the
// path is taken by other bytes, is being pruned, or is barred by a tombstone.
std::vector<PublishedPackage> find_present(const std::vector<Upload>& uploads, const Store& store,
                                           const CatalogPages& pages);

// Warns of each new release that installers would take for older than an earlier one. That happens when two
// versions differ only after the `+`, where installers compare commit hashes as text.
void check_version_order(const std::vector<Upload>& uploads, const CatalogPages& pages, Reporter& reporter);

// The errors for a path that has other bytes, and for one that `prune` is deleting.
Diagnostic taken_path(const Store& store, const ArtifactRecord& record);
Diagnostic being_pruned(const Store& store, const std::string& path);

}  // namespace rockpack
