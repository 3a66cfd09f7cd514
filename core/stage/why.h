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

// Returns the chains for all files and libraries that fit `name`. That is a glob of a path or of a file name,
// a library's name without its version, or a path in the package's archive.
std::vector<Chain> explain(const PackageGraph& graph, PackageId package, const std::string& name);

// For --verbose: reports who provides each library, and why each data file was taken.
void report_decisions(const PackageGraph& graph, PackageId package, Reporter& reporter);

}  // namespace rockpack
