// Writes an ELF file again with some of its sections left out. Private to rpath/.
#pragma once

#include "rpath/elf_file.h"

namespace rockpack::elf {

// By index. They are all empty if the file has no table of names.
std::vector<std::string> section_names(const ElfFile& file);

// By index, whether a section holds debug information.
std::vector<bool> debug_sections(const ElfFile& file, const std::vector<std::string>& names);

// It is not mapped.
struct NewSection {
  std::string name;
  uint64_t type = SHT_PROGBITS;
  std::string bytes;
};

// Whether it has bytes other than zeros after all that ELF knows of, as a program with an appended archive
// does.
bool has_appended_data(const ElfFile& file);

// `goes` is by index, and must name no section that is mapped. No address changes, and no symbol.
Content without_sections(const ElfFile& file, const std::vector<bool>& goes,
                         const std::optional<NewSection>& added);

// Only what a debugger reads: the notes and the sections that are not mapped. The others keep their
// addresses, and lose their bytes. `change` may give a section other bytes and another header. If it gives
// them to all, the result does not depend on the file.
using ChangeSection = std::function<void(const std::string& name, SectionHeader&, Content& bytes)>;
Content unmapped_sections(const ElfFile& file, const std::optional<NewSection>& added,
                          const ChangeSection& change);

}  // namespace rockpack::elf
