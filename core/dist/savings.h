// What would make a package smaller.
#pragma once

#include "core/model/record.h"

namespace rockpack {

struct Saving {
  enum class Kind { debug_information, other_gpus, library };

  Kind kind = Kind::debug_information;
  uint64_t bytes = 0;  // Unpacked. For compressed device code it is an estimate.
  std::string advice;
};

// Returns the largest saving first, and leaves out those under 2% of the package. `added` comes from the
// package's record, and is empty if it has none.
std::vector<Saving> find_savings(const Package& package, const std::vector<RecordedFile>& added);

// "12 MB of debug information: ..."
std::string to_string(const Saving& saving);

}  // namespace rockpack
