// How one package's device code and data are shared out among the GPUs of a build.
#pragma once

#include <set>

#include "base/reporter.h"
#include "core/config/config.h"
#include "core/model/graph.h"
#include "formats/split_code.h"
#include "formats/write_settings.h"

namespace rockpack {

using Processors = std::set<std::string>;

// What goes into one device package.
struct Share {
  Processors processors;  // Those that need it.
  std::vector<FileId> files;
  std::map<uint64_t, Bundle> bundles;  // By their number in the host.
  std::vector<std::shared_ptr<const Origin>> origins;
};

struct SplitLibrary {
  FileId file{};
  uint64_t first_bundle = 0;
  uint64_t bundle_count = 0;
};

struct Shares {
  // By the end of the package's name: a processor, a group such as gfx11-generic or gfx110x, or "shared".
  // Each processor has one, even with nothing in it.
  std::map<std::string, Share> by_label;
  Processors processors;
  std::vector<SplitLibrary> libraries;
  uint64_t bundle_count = 0;
  std::set<FileId> dropped;
};

// Runs through each compressed bundle of the libraries once.
std::map<PackageId, Shares> share_out(const PackageGraph& graph, const std::vector<PackageId>& hosts,
                                      const Config& config, const WriteSettings& settings,
                                      Reporter& reporter);

}  // namespace rockpack
