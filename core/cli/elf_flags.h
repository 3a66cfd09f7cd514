// patchelf's grammar is its own: a flag may take two values, and the last of several wins.
#pragma once

#include "core/cli/command.h"
#include "rpath/edit.h"

namespace rockpack {

std::vector<Flag> elf_flags();
Arguments parse_elf_words(const std::vector<std::string>& words);
ElfEdits elf_edits_for(const Arguments& arguments, const ElfInfo& elf);

// As patchelf prints it.
std::string os_abi_name(uint8_t number);

}  // namespace rockpack
