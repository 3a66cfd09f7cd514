// The ELF editor, which does the work of patchelf and also cuts GPU code out of libraries. It makes all of a
// file's edits at once, and the result is a list of pieces over the untouched source, so nothing is copied.
// No code or data changes its address, except inside a RangeEdit.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rpath/elf_info.h"

namespace rockpack {

// Replaces a mapped range with fewer bytes, which go at its start. Whole pages of the remainder are removed
// from the file and left unmapped. Everything outside the range keeps its address.
struct RangeEdit {
  uint64_t address = 0;
  uint64_t size = 0;
  Content replacement;
};

// Points the pointer at the address `slot` to `target`. Its relocation, if it has one, is changed too.
struct PointerEdit {
  uint64_t slot = 0;
  uint64_t target = 0;
};

struct ElfEdits {
  // Setting one search path removes the other. An empty one removes both.
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  std::optional<std::string> soname;
  std::optional<std::string> interpreter;
  std::optional<bool> executable_stack;
  std::map<std::string, std::string> replace_needed;  // Also renames them in version needs.
  std::vector<std::string> add_needed;
  bool adds_needed_last = false;
  std::vector<std::string> remove_needed;
  std::map<std::string, std::string> replace_other_needs;  // Filtees, auxiliaries and auditors.
  std::map<std::string, std::string> rename_imports;       // The new names have no version.
  std::map<std::string, std::string> rename_symbols;       // Exports too. They keep their versions.
  std::vector<std::string> clear_versions;                 // Of these symbols.
  std::optional<uint8_t> os_abi;
  bool skips_default_folders = false;
  bool adds_debug_entry = false;
  uint64_t page_size = 0;        // Aligns a new segment. By default the architecture's largest page.
  bool keeps_old_bytes = false;  // Leaves a moved table's old bytes, instead of zeroing them.
  std::vector<RangeEdit> ranges;
  std::vector<PointerEdit> pointers;
};

// Returns `content` itself if the edits change nothing. The result is checked by the rules of structure.h.
// Throws for GPU code objects and object files, which are never edited.
Content edit_elf(const Content& content, const ElfEdits& edits, const std::string& file);

// Why this file's layout makes these range and pointer edits unsafe, if it does.
std::optional<std::string> why_unsafe(const Content& content, const ElfEdits& edits, const std::string& file);

// Makes a stub: a tiny library with no code, for `model`'s architecture, that only needs `needed`. Opening it
// by name gives the symbols of the real library, without a second copy of that library.
Content make_stub_library(const ElfInfo& model, const std::string& soname, const std::string& needed);

}  // namespace rockpack
