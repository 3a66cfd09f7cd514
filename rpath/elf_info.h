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
  uint16_t machine = 0;
  std::string interpreter;
  std::string soname;
  std::vector<std::string> needed;
  std::optional<std::string> rpath;  // As stored: folders joined by colons.
  std::optional<std::string> runpath;
  bool skips_default_folders = false;  // DF_1_NODEFLIB
  bool executable_stack = false;
  std::vector<VersionNeed> version_needs;
  std::vector<std::string> version_definitions;
  uint32_t x86_isa_needed = 0;  // GNU_PROPERTY_X86_ISA_1_NEEDED

  bool is_dynamic() const { return kind == ElfKind::shared_library || kind == ElfKind::executable; }
};

bool is_elf(const Content& content);
ElfInfo read_elf(const Content& content, const std::string& file);

// Whether one process can hold both.
bool same_architecture(const ElfInfo& one, const ElfInfo& other);
// As in platform tags: "x86_64", "aarch64".
std::string architecture_name(const ElfInfo& elf);

}  // namespace rockpack
