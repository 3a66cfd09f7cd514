// What the loader sees in an ELF file. Every function throws an Error that names `file` if it is corrupt.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/content.h"

namespace rockpack {

enum class ElfKind {
  shared_library,
  executable,         // Fixed-address or PIE, with an interpreter.
  static_executable,  // Needs no loader.
  device_code,        // For a GPU: never edited.
  other,              // Object files, core dumps and split debug information.
};

struct VersionNeed {
  std::string library;
  std::vector<std::string> versions;
};

struct ElfInfo {
  ElfKind kind = ElfKind::other;
  bool is_64bit = true;
  bool little_endian = true;
  uint8_t os_abi = 0;
  uint16_t machine = 0;
  uint32_t flags = 0;  // e_flags, whose meaning depends on the architecture.
  std::string interpreter;
  std::string soname;
  std::vector<std::string> needed;
  std::vector<std::string> filtees;      // DT_FILTER: needed too, and their symbols replace the file's own.
  std::vector<std::string> auxiliaries;  // DT_AUXILIARY: the same, if they are found.
  std::vector<std::string> auditors;     // DT_AUDIT and DT_DEPAUDIT, which count in a program only.
  std::optional<std::string> rpath;      // As stored: folders joined by colons.
  std::optional<std::string> runpath;
  bool skips_default_folders = false;  // DF_1_NODEFLIB
  bool executable_stack = false;
  bool has_code = false;
  std::vector<VersionNeed> version_needs;
  std::vector<std::string> version_definitions;
  uint32_t x86_isa_needed = 0;  // GNU_PROPERTY_X86_ISA_1_NEEDED
  uint64_t debug_size = 0;      // The bytes of its debug sections.

  bool is_dynamic() const { return kind == ElfKind::shared_library || kind == ElfKind::executable; }
  // A stub gives a library a second name or place, and does nothing but need it.
  bool is_stub() const { return !has_code && needed.size() == 1 && version_needs.empty(); }
  // The search path that the loader uses: a RUNPATH overrides an RPATH.
  std::string search_path() const { return runpath.value_or(rpath.value_or("")); }
  // Whether it is a finished program or library for the CPU.
  bool is_linked() const { return is_dynamic() || kind == ElfKind::static_executable; }
};

bool is_elf(const Content& content);
ElfInfo read_elf(const Content& content, const std::string& file);

// Whether one process can hold both.
bool same_architecture(const ElfInfo& one, const ElfInfo& other);
// As in platform tags: "x86_64", "aarch64".
std::string architecture_name(const ElfInfo& elf);
// Whether any platform tag has that name.
bool has_known_architecture(const ElfInfo& elf);
// Whether a machine of that architecture can run it as a 32-bit process.
bool is_32bit_form_of(const ElfInfo& elf, const std::string& architecture);

}  // namespace rockpack
