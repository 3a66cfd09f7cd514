#pragma once

#include "core/model/payload.h"

namespace rockpack {

// "needed", "opened by name", "data", "included" or "input"
std::string to_string(Reason::Kind kind);

struct ChainStep {
  std::string path;
  Reason::Kind reason = Reason::Kind::input;  // Why the step before it wants it.
  fs::path source;
};

// From one of the package's inputs to a file that was asked about.
struct Chain {
  std::vector<ChainStep> steps;
  std::string supplier;  // Who has the last file, if the package does not.
};

// The chains for all files and libraries that fit `name`: a glob of a path or a file name, or a library's
// name without its version.
std::vector<Chain> explain(const Payload& payload, const std::string& name);

}  // namespace rockpack
