// PyTorch's stable ABI is a set of C functions. An extension that calls nothing else of PyTorch works with
// its later releases too.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

struct NamedContent {
  std::string name;
  Content content;
};

struct TorchSymbols {
  std::set<std::string> stable;
  std::set<std::string> unstable;
};

bool is_torch_library(const std::string& name);

// What the native files in `users` import from PyTorch's `libraries`.
TorchSymbols torch_symbols_in_use(const std::vector<NamedContent>& users,
                                  const std::vector<NamedContent>& libraries);

}  // namespace rockpack
