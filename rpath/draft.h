// An ELF file part way through an edit, and the passes that edit_elf runs over it. Private to rpath/.
#pragma once

#include "rpath/edit.h"
#include "rpath/elf_file.h"
#include "rpath/string_table.h"

namespace rockpack::elf {

// New bytes, by file offset.
using Patches = std::map<uint64_t, std::string>;
Content patched(const Content& content, const Patches& patches, const std::string& file);

// An editable copy of the file's tables, with the bytes so far. The passes change the tables here, and only
// lay_out writes them into `content`.
struct Draft : Tables {
  explicit Draft(const ElfFile& file)
      : Tables{file.encoding, file.header, file.segments, file.sections},
        source(file),
        content(file.content),
        dynamic(file.dynamic) {}

  const ElfFile& source;
  Content content;
  std::vector<DynamicEntry> dynamic;
  std::optional<Content> strings;          // A new dynamic string table.
  std::optional<std::string> interpreter;  // A new interpreter path.
};

// These two patch `content` at the source file's offsets, so they must run before cut_ranges shifts anything.
void edit_dynamic_entries(Draft& draft, const ElfEdits& edits);
void aim_pointers(Draft& draft, const ElfEdits& edits);

// A dynamic symbol that is renamed, or loses its version.
struct SymbolChange {
  uint64_t index = 0;
  std::optional<std::string_view> name;  // It points into the edits.
  bool clears_version = false;
};

// The changes that the edits ask for in this file, by rising symbol index.
std::vector<SymbolChange> find_symbol_changes(const ElfFile& file, const ElfEdits& edits);
// Patches the symbols, and whichever hash tables, versions and relocations have to follow them.
void change_symbols(const ElfFile& file, const std::vector<SymbolChange>& changes, StringTable& strings,
                    Patches& patches);

// Why the range and pointer edits would break this file, if they would.
std::optional<std::string> find_hazard(const ElfFile& file, const ElfEdits& edits);
void cut_ranges(Draft& draft, const std::vector<RangeEdit>& ranges);

// Finds room for whatever has grown, and writes the tables.
Content lay_out(Draft draft, const ElfEdits& edits);

}  // namespace rockpack::elf
