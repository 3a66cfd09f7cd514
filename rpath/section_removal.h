// Writes an ELF file again with some of its sections left out. Private to rpath/.
#pragma once

#include "rpath/elf_file.h"

namespace rockpack::elf {

// By index. They are all empty if the file has no table of names.
std::vector<std::string> section_names(const ElfFile& file);

// By index, whether a section holds debug information.
std::vector<bool> debug_sections(const ElfFile& file, const std::vector<std::string>& names);

// A section to add to the file. It is not mapped into memory.
struct NewSection {
  std::string name;
  uint64_t type = SHT_PROGBITS;
  std::string bytes;
};

// Whether anything but zeros follows the last thing that the ELF headers describe, as in a program with a zip
// archive appended to it.
bool has_appended_data(const ElfFile& file);

// The file without the sections for which `goes` is true, by index. None of those may be mapped. No address
// changes, and no symbol does.
Content without_sections(const ElfFile& file, const std::vector<bool>& goes,
                         const std::optional<NewSection>& added);

// unmapped_sections makes a debug file, much as `objcopy --only-keep-debug` does. It keeps the notes and the
// sections that are not mapped. The other sections keep their addresses but lose their bytes. `change` may
// replace each section's bytes and edit its header. If it replaces the bytes of all, the result no longer
// refers to the source of `file`.
using ChangeSection = std::function<void(const std::string& name, SectionHeader&, Content& bytes)>;
Content unmapped_sections(const ElfFile& file, const std::optional<NewSection>& added,
                          const ChangeSection& change);

}  // namespace rockpack::elf
