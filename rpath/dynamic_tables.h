// The tables that dynamic entries point to: versions, symbols and relocations. Private to rpath/.
#pragma once

#include "rpath/elf_file.h"

namespace rockpack::elf {

// Names are indexes into the dynamic string table.
struct Version {
  uint64_t number = 0;  // What DT_VERSYM calls it.
  uint64_t name = 0;
};

struct NeededVersions {
  uint64_t library = 0;
  uint64_t library_field = 0;  // The file offset at which `library` is stored.
  std::vector<Version> versions;
};

struct DefinedVersion : Version {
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
// The word that holds the type and the symbol of each REL, RELA and PLT entry, with its file offset.
void for_each_relocation_info(const ElfFile& file, const std::function<void(uint64_t, uint64_t)>& visit);
// Each slot that DT_RELR relocates.
void for_each_packed_slot(const ElfFile& file, const std::function<void(uint64_t)>& visit);

uint64_t symbol_index(const ElfFile& file, const Relocation& relocation);
// The address that a relocation stores if the file is loaded at 0. None if it points into another file.
std::optional<uint64_t> relocation_target(const ElfFile& file, const Relocation& relocation,
                                          const std::vector<Symbol>& symbols);
// The same for pointer slots. A slot without a RELA entry holds the address itself.
std::vector<std::optional<uint64_t>> pointer_targets(const ElfFile& file, const std::vector<uint64_t>& slots,
                                                     const std::vector<Symbol>& symbols);

}  // namespace rockpack::elf
