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

// All that is for exactly some set of processors, and so goes into one device package.
struct Share {
  std::string label;  // What its code calls several processors: gfx11-generic, gfx110x. May be empty.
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
  std::map<Processors, Share> by_processors;  // Each single processor has one, even with nothing in it.
  std::vector<SplitLibrary> libraries;
  uint64_t bundle_count = 0;
  std::set<FileId> dropped;
};

// Runs through each compressed bundle of the libraries once.
std::map<PackageId, Shares> share_out(const PackageGraph& graph, const std::vector<PackageId>& hosts,
                                      const Config& config, const WriteSettings& settings,
                                      Reporter& reporter);

}  // namespace rockpack
