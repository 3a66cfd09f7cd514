#include "core/stage/stable_abi.h"

#include <unordered_set>

#include "base/text.h"
#include "core/rocm/layout.h"
#include "rpath/symbols.h"

namespace rockpack {

bool is_torch_library(const std::string& name) {
  return matches_any_glob(rocm_layout().torch.libraries, name);
}

TorchSymbols torch_symbols_in_use(const std::vector<NamedContent>& users,
                                  const std::vector<NamedContent>& libraries) {
  TorchSymbols used;
  if (libraries.empty()) return used;
  // A symbol that has a version names the library that it comes from.
  std::unordered_set<std::string> imported;
  for (const NamedContent& user : users)
    for (const DynamicSymbol& symbol : read_imports(user.content, user.name))
      if (symbol.library.empty() || is_torch_library(symbol.library)) imported.insert(symbol.name);
  for (const NamedContent& library : libraries) {
    for (const DynamicSymbol& symbol : read_symbols(library.content, library.name).exports) {
      if (!imported.contains(symbol.name)) continue;
      const bool is_stable = matches_any_glob(rocm_layout().torch.stable_symbols, symbol.name);
      (is_stable ? used.stable : used.unstable).insert(symbol.name);
    }
  }
  return used;
}

}  // namespace rockpack
