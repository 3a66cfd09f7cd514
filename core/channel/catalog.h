// A channel's own list of its packages, the same for every format: catalog.json has the names, and
// catalog/<name>.json each one's files. It is not signed, so it only says where to look.
#pragma once

#include "core/model/record.h"
#include "core/store/store.h"
#include "formats/version.h"

namespace rockpack {

struct Listing {
  std::string path;
  std::string sha256;
  uint64_t size = 0;
  std::string name;
  std::string version;  // As its build spelt it, which is the same in every format.
  std::string format;
  Platform platform;  // Without the glibc of a format whose spelling has no place for it.
  PythonAbi python;
  std::vector<std::string> gpus;
  std::vector<std::string> device_targets;
  std::string host;  // This and the next are as in its record.
  bool needs_device_package = false;
  std::optional<std::string> yanked;  // The reason, which may be empty.
  bool has_failure_report = false;

  bool operator==(const Listing&) const = default;
};

Listing listing_of(const ArtifactRecord& record);

class Catalog {
 public:
  explicit Catalog(const Store& store) : store_(store) {}

  // Normalized. Throws if there is no channel.
  std::vector<std::string> names() const;
  // In the order of publication.
  std::vector<Listing> listings(const std::string& name) const;

  // Returns the listing as it now stands: one that was yanked stays so.
  Listing add(const Listing& listing) const;
  void yank(const Listing& listing, const std::string& reason) const;
  // It changes nothing if the file is not listed.
  void note_failure_report(const Listing& listing) const;

 private:
  const Store& store_;
};

// "NAME==VERSION", or "VERSION" for all the packages that have it.
struct ReleaseQuery {
  std::string name;
  Version version;
  std::vector<std::string> gpus;        // If set, only the builds for one of these specs.
  std::vector<std::string> processors;  // Those of the specs. Of a split build, only their device packages.
};

ReleaseQuery parse_release(const std::string& text);
// A host comes with its device packages. Throws, with what the channel does have, if nothing matches.
std::vector<Listing> find_release(const Store& store, const ReleaseQuery& query);
// Throws, with a suggestion, if the channel has no such name.
std::vector<Listing> find_package(const Store& store, const std::string& name);

}  // namespace rockpack
