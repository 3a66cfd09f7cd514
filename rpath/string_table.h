// The dynamic string table under edit. Private to rpath/.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack::elf {

// Linkers share tails: the symbol `lib` may be the end of the RPATH `/opt/lib`. So a byte is reused only
// when no name that is still in use runs through it.
class StringTable {
 public:
  // `in_use` has the index of every name that stays.
  StringTable(Content source, std::vector<uint64_t> in_use);

  // Blanks as much of a name as nothing else uses.
  void release(uint64_t index);
  // The index of `name`: where it already is, else in a blank run, else at the end.
  uint64_t add(const std::string& name);
  // Always at the end, which takes no search. For symbols, which may be renamed by the ten thousand.
  uint64_t append(const std::string& name);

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
