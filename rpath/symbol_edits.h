// Renames dynamic symbols, and clears their versions. Private to rpath/.
#pragma once

#include "rpath/draft.h"
#include "rpath/string_table.h"

namespace rockpack::elf {

struct SymbolChange {
  uint64_t index = 0;
  std::optional<std::string> name;
  bool clears_version = false;
};

// Only those that make a difference.
std::vector<SymbolChange> find_symbol_changes(const ElfFile& file, const ElfEdits& edits);
void change_symbols(const ElfFile& file, const std::vector<SymbolChange>& changes, StringTable& strings,
                    Patches& patches);

}  // namespace rockpack::elf
