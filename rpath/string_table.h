// The dynamic string table under edit. Private to rpath/.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack::elf {

// Linkers let names share their tails: the symbol `lib` may be stored as the end of the RPATH `/opt/lib`. So
// a byte is reused only when no name that is still in use runs through it.
class StringTable {
 public:
  // `in_use` has the index of every name that stays.
  StringTable(Content source, std::vector<uint64_t> in_use);

  // Blanks as much of a name as nothing else uses.
  void release(uint64_t index);
  // Returns an index for `name`. It reuses an existing copy if there is one, then tries a blanked run, and
  // otherwise grows the table.
  uint64_t add(const std::string& name);
  // Adds the name at the end, without a search. This is for symbols, which may be renamed by the ten
  // thousand.
  uint64_t append(std::string_view name);

  // The table as it was before any edit.
  std::string_view original() const { return original_; }
  // Borrows the source's unchanged parts.
  Content content() const;

 private:
  bool has_name_in(uint64_t start, uint64_t end) const;
  uint64_t find_room(uint64_t length);

  Content source_;
  std::string original_;
  std::string bytes_;
  std::vector<uint64_t> in_use_;  // Sorted.
};

}  // namespace rockpack::elf
