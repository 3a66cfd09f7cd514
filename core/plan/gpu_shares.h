// For --split-gpus: decides which device package gets each piece of a package's device code and per-GPU data.
// split_gpus.cc then changes the graph to match.
#pragma once

#include <set>

#include "base/reporter.h"
#include "core/config/config.h"
#include "core/model/graph.h"
#include "formats/split_code.h"
#include "formats/write_settings.h"

namespace rockpack {

// A processor is a GPU target without its features, such as gfx90a. So xnack+ and xnack- code go into the
// same package.
using Processors = std::set<std::string>;

// What goes into one device package.
struct Share {
  Processors processors;      // The GPUs that need this package.
  std::vector<FileId> files;  // The files that move into it whole.
  // Its part of the libraries' bundles, by their numbers in the host package.
  std::map<uint64_t, Bundle> bundles;
  std::vector<std::shared_ptr<const Origin>> origins;
};

// A library or a program that loses its bundles. The bundles of a host package are numbered in one sequence
// across its libraries.
struct SplitLibrary {
  FileId file{};
  uint64_t first_bundle = 0;
  uint64_t bundle_count = 0;
};

// How one host package is split.
struct Shares {
  // The key is the label with which the device package's name ends: a processor, a group such as
  // gfx11-generic or gfx110x, or "shared". Each processor has a share, even if it is empty.
  std::map<std::string, Share> by_label;
  Processors processors;
  std::vector<SplitLibrary> libraries;
  uint64_t bundle_count = 0;
  std::set<FileId> dropped;  // Files that serve none of the package's GPUs.
};

// Decompresses each compressed bundle of the libraries only once, however many GPUs there are. Warns of a
// library that has to keep its code.
std::map<PackageId, Shares> share_out(const PackageGraph& graph, const std::vector<PackageId>& hosts,
                                      const Config& config, const WriteSettings& settings,
                                      Reporter& reporter);

}  // namespace rockpack
