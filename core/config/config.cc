#include "core/config/config.h"

#include <algorithm>

#include "base/text.h"
#include "core/config/tables.h"
#include "rpath/symbols.h"

namespace rockpack {

// In the order of the enum.
const Texts compression_names = {"fast", "default", "best"};

Compression parse_compression(const std::string& text) {
  return static_cast<Compression>(parse_choice(text, compression_names));
}

bool VerifyConfig::allows_symbol(const std::string& symbol) const {
  return !symbol.empty() && std::ranges::any_of(allow_symbols, [&](const AllowedSymbol& allowed) {
    // A demangled name may hold brackets, which a glob would misread.
    const std::string readable = demangle(symbol);
    return allowed.symbol == readable || matches_glob(allowed.symbol, symbol) ||
           matches_glob(allowed.symbol, readable);
  });
}

}  // namespace rockpack
