// The flags of `rockpack elf`. They have their own parser because they follow patchelf's grammar, in which a
// flag may take two values, and a flag that is given twice keeps its last value.
#pragma once

#include "core/cli/command.h"
#include "rpath/edit.h"

namespace rockpack {

std::vector<Flag> elf_flags();
Arguments parse_elf_words(const std::vector<std::string>& words);
ElfEdits elf_edits_for(const Arguments& arguments, const ElfInfo& elf);

// Returns the name that patchelf prints for this value of the ELF header's OS ABI byte.
std::string os_abi_name(uint8_t number);

}  // namespace rockpack
