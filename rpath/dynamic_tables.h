// The tables that dynamic entries point to: versions, symbols and relocations. Private to rpath/.
#pragma once

#include "rpath/elf_file.h"

namespace rockpack::elf {

// Names are indexes into the dynamic string table.
struct Version {
  uint64_t number = 0;  // The number by which DT_VERSYM refers to it.
  uint64_t name = 0;
};

struct NeededVersions {
  uint64_t library = 0;
  uint64_t library_field = 0;  // The file offset at which `library` is stored.
  std::vector<Version> versions;
};

struct DefinedVersion : Version {
  // True for the base version, which only repeats the file's own name.
  bool names_the_file = false;
  std::vector<uint64_t> parents;
};

std::vector<NeededVersions> needed_versions(const ElfFile& file);
std::vector<DefinedVersion> defined_versions(const ElfFile& file);

// File offsets of the dynamic symbol table; empty if there is none.
Range symbol_table(const ElfFile& file);
std::vector<Symbol> dynamic_symbols(const ElfFile& file);

// Each RELA entry, with its file offset.
void for_each_relocation(const ElfFile& file, const std::function<void(const Relocation&, uint64_t)>& visit);

// A table of REL, RELA or PLT relocations. The second word of each entry is r_info, which holds the type and
// the symbol index.
struct RelocationTable {
  Range offsets;
  uint64_t entry_size = 0;
};

// Some linkers count the PLT's relocations among the others too. No entry is returned twice.
std::vector<RelocationTable> relocation_tables(const ElfFile& file);

// Visits the address of each slot that DT_RELR relocates. A slot is the word that a relocation writes to.
void for_each_packed_slot(const ElfFile& file, const std::function<void(uint64_t)>& visit);

uint64_t symbol_index(const ElfFile& file, const Relocation& relocation);
// The address that a relocation stores if the file is loaded at 0. None if it points into another file.
std::optional<uint64_t> relocation_target(const ElfFile& file, const Relocation& relocation,
                                          const std::vector<Symbol>& symbols);
// The same for the pointer at each of these addresses. A slot without a RELA entry holds its target itself.
std::vector<std::optional<uint64_t>> pointer_targets(const ElfFile& file, const std::vector<uint64_t>& slots,
                                                     const std::vector<Symbol>& symbols);

}  // namespace rockpack::elf
