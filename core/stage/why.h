// Why each file is in a package, and where its libraries come from.
#pragma once

#include "base/reporter.h"
#include "core/model/graph.h"

namespace rockpack {

struct ChainStep {
  std::string path;
  Reason::Kind reason = Reason::Kind::input;  // Why the step before it wants it.
  fs::path source;
};

// From one of the package's inputs to a file that was asked about.
struct Chain {
  std::vector<ChainStep> steps;
  std::string provider;  // Who has the last file, if the package does not.
};

// The chains for all files and libraries that fit `name`: a glob of a path or a file name, or a library's
// name without its version, or a path in the package's archive.
std::vector<Chain> explain(const PackageGraph& graph, PackageId package, const std::string& name);

// For --verbose.
void report_decisions(const PackageGraph& graph, PackageId package, Reporter& reporter);

}  // namespace rockpack
